"""The sparse steps of mixed programs. Their results are operands of every other step too."""

import re

import numpy as np
import scipy.sparse
from sparse_steps import ENDS, STEPS

from programs import need

EXACT_ENDS = [end[0] for end in ENDS[1:] if "var" not in end[0]]
CALL = re.compile(r"\b(s|d|cut|pick)\(((?:[^()]|\([^()]*\))*)\)")


class SparseWork:
    def sparse_steps(self):
        return [self.sparse_chain] * 6 + [self.sparse_from_entries, self.sparse_times_gaps]

    def sparse_input(self, shape, dtype):
        need(np.prod(shape) <= self.max_size)
        density = self.random.choice([0, 0.01, 0.1, 0.1, 0.3, 0.9])
        layout = self.random.choice(["csr", "csc", "coo"])
        return self.add(
            f"sparse_data({self.seed()}, {shape}, '{dtype}', {density}, '{layout}')", trait="sparse"
        )

    def sparse_form(self, x):
        """Of a type in which small whole numbers multiply and add exactly."""
        x = self.matrix(self.whole(x))
        x = self.of_type(x, x.type if x.type in ("int32", "int64") else "float64")
        if self.chance(0.5):
            return self.add(f"{self.sparse_input(x.shape, x.type)} * {x}")
        return self.add(f"from_dense(xp.where({x} > {self.random.randint(0, 6)}, {x}, 0))", trait="sparse")

    def sparse_chain(self, x):
        a = self.sparse_form(x)
        for _ in range(self.random.randint(0, 2)):
            need(a.scale < 1000)
            a = self.from_template(a, self.random.choice(STEPS)[0])
        if a.array.size and self.chance(0.05):
            a = self.add(f"xp.astype(saved(from_dense({a}), 'mtx'), '{a.type}')")
        need(a.scale < 1e6)
        if self.chance(0.5):
            return self.from_template(a, self.random.choice(EXACT_ENDS))
        return self.random.choice(self.dense_steps())(a)

    def from_template(self, a, template):
        """One line of `sparse_steps.py`, on values of this program."""
        template, _, condition = template.partition(" if ")
        need(not condition or a.array.size)
        extents = dict(zip("mnk", (*a.shape, self.random.choice([0, 1, 2, 7, 30, 61])), strict=True))
        need(template not in ("a.T @ a", "a @ a.T") or a.shape[template == "a.T @ a"] ** 2 <= self.max_size)

        def call(match):
            name, shape = match[1], eval(f"({match[2]},)", extents.copy())
            if name == "s":
                return self.sparse_input(shape, a.type).name
            if name == "d":
                need(np.prod(shape) <= self.max_size)
                return self.of_type(self.whole(self.find(lambda other: other == shape, shape)), a.type).name
            if name == "pick":
                return f"positions({self.seed()}, {shape[1:] or (min(shape[0], 50),)}, {max(shape[0], 1)})"
            ends = sorted(self.random.randint(0, shape[0]) for _ in range(2))
            step = self.random.choice([1, 1, 2, -1, -3])
            return f"slice{(*ends[:: np.sign(step)], step)}"

        source = re.sub(r"\b[mnk]\b", lambda match: str(extents[match[0]]), CALL.sub(call, template))
        return self.add(re.sub(r"\ba\b", a.name, source))

    def sparse_from_entries(self, x):
        """Repeated entries add up, and zeros stay stored."""
        values = self.of_type(self.whole(self.vector(x)), self.random.choice(["int64", "float64"]))
        shape = self.random.choice([(1, 3001), (3001, 2), (7, 5), (61, 131), (190, 190)])
        rows, columns = (self.add(f"positions({self.seed()}, {values.shape}, {n}) % {n}") for n in shape)
        expected = scipy.sparse.coo_array((values.array, (rows.array, columns.array)), shape).toarray()
        source = f"xp.sparse.from_coo({rows}, {columns}, {values}, {shape})"
        return self.random.choice(self.dense_steps())(self.add(source, expected=expected, trait="sparse"))

    def sparse_times_gaps(self, x):
        """NaN meets only the stored entries, as in SciPy."""
        x = self.of_type(self.matrix(self.whole(x)), "float64")
        need(x.array.size and "sparse" not in self.traits[x.name])
        x = self.add(f"xp.where({x} == {self.random.randint(3, 9)}, xp.nan, {x})")
        width = self.random.choice([1, 5, 40])
        forms = {"{s} * {x}": x.shape, "{s} @ {x}": (width, x.shape[0]), "{x} @ {s}": (x.shape[1], width)}
        form = self.random.choice(list(forms))
        s = self.sparse_input(forms[form], "float64")
        expected = eval(form.format(s="s", x="x"), {"s": scipy.sparse.csr_array(s.array), "x": x.array})
        return self.add(form.format(s=s, x=x), expected=expected.toarray() if "*" in form else expected)
