"""The steps of mixed programs that are functions under `tp.jit`. Plain Python is their reference."""

import re
import textwrap

import nests

from programs import need

# Unfused, NumPy runs the loop, and may pick the other of two zeros. Adding 0 drops the sign.
EXTREMES = ["(np.minimum({}, {}) + 0)", "(np.maximum({}, {}) + 0)"]
FORMS = ["({} + {})", "({} - {})", *EXTREMES, "np.where({} > 1, {}, 2)"]
FLOAT_FORMS = ["(({} + {}) * 0.5)", "({} * 0.25 - {})", "(np.abs({}) / (np.abs({}) + 1))"]
ROW_WORK = [
    "b[i].sum()",
    "b[i].max()",
    "b[i].argmin()",
    "b[i] @ b[i - 1]",
    "np.cumsum(b[i])",
    "b[i, :i].sum()",
]


class LoopWork:
    def loop_steps(self):
        steps = [self.rows_loop, self.time_loop, self.independent_cells] * 2
        return [*steps, self.recurrence, self.scattering_loop, self.loop_until, self.loop_nest]

    def define(self, body, parameters="a, b"):
        name = f"f{len(self.functions)}"
        self.functions.append(f"def {name}({parameters}):\n{textwrap.indent(body, '    ')}\n")
        exec(self.functions[-1], self.scope)
        return name

    def loop_formula(self, x, leaves, depth=2):
        if depth == 0 or (depth == 1 and self.chance(0.5)):
            return self.random.choice(leaves)
        form = self.random.choice(FORMS + FLOAT_FORMS * 2 * x.is_float)
        return form.format(*(self.loop_formula(x, leaves, depth - 1) for _ in range(2)))

    def loop_operands(self, x):
        """The array to write to, and one of small whole numbers with its shape and type."""
        a = self.exact(x)
        need(a.type != "bool")
        return a, self.of_type(self.whole(self.find(lambda shape: shape == a.shape, a.shape)), a.type)

    def call(self, body, a, b, whole_form=None):
        """`whole_form` does the same without a loop, for the modes that would take too long."""
        names = [self.define(text) for text in (body, whole_form) if text]
        if "sparse" in self.traits[a.name] | self.traits[b.name]:
            need(not self.has_gaps(a) and not self.has_gaps(b))
            if whole_form or self.chance(0.8):
                a, b = (self.add(f"to_dense({x})") for x in (a, b))
        function = f"either({', '.join(names)})" if whole_form else names[0]
        passed = self.random.choice(["arrays", "arrays", "numpy"])
        return self.add(f"looped({function}, '{passed}', {a}, {b})", trait="loop")

    def rounds(self, extent, most):
        last = min(extent, most)
        return self.random.choice(
            [f"range(1, {last})"] * 3 + [f"range({last - 1}, 0, -1)", f"range(1, {last}, 2)"]
        )

    def rows_loop(self, x):
        a, b = self.loop_operands(self.matrix(x))
        need(a.array.size and (a.type != "float32" or a.shape[1] * b.scale**2 < 2**24))
        leaves = [
            "a[i]",
            "a[i - 1]",
            "a[i, ::-1]",
            "b[i]",
            "b[0]",
            "a[i, 0]",
            "i",
            self.random.choice(ROW_WORK),
        ]
        body = f"for i in {self.rounds(a.shape[0], 24)}:\n    a[i] = {self.loop_formula(a, leaves)}"
        # A uint64, such as an unsigned sum, would meet an int64 and give floats, which do not wrap.
        need(a.type != "uint64" and not (a.type.startswith("uint") and "sum" in body and "where" in body))
        return self.call(body, a, b)

    def time_loop(self, x):
        a, b = self.loop_operands(x)
        need(a.shape)
        inner = ["1:-1"] * min(len(a.shape), self.random.randint(1, 2))

        def shifted(name):
            key = inner.copy()
            key[self.random.randrange(len(key))] = self.random.choice([":-2", "1:-1", "2:"])
            return f"{name}[{', '.join(key)}]"

        def sweep(target, source):
            leaves = [shifted(name) for name in (source, source, source, "b")]
            return f"    {target}[{', '.join(inner)}] = {self.loop_formula(a, leaves)}"

        sweeps = self.random.choice([[("a", "a")], [("c", "a"), ("a", "c")]])
        header = ["c = a.copy()"] * (len(sweeps) - 1) + [
            f"for t in range({self.random.choice([1, 2, 5, 11])}):"
        ]
        return self.call("\n".join(header + [sweep(*names) for names in sweeps]), a, b)

    def independent_cells(self, x):
        a, b = self.loop_operands(self.matrix(x))
        cells = {"a[i, j]": "a[1:-1, 1:-1]", "b[i - 1, j]": "b[:-2, 1:-1]", "b[i, j + 1]": "b[1:-1, 2:]"}
        cells |= {"b[i, 0]": "b[1:-1, :1]", "b[-1 - i, j]": "b[-2:0:-1, 1:-1]"}
        need(min(a.shape) > 2)
        loops = ["for i in range(1, a.shape[0] - 1):", "for j in range(1, a.shape[1] - 1):"]
        self.random.shuffle(loops)
        whole_form = statement = f"a[i, j] = {self.loop_formula(a, list(cells))}"
        if self.chance(0.3):
            whole_form = f"a[i, j] = np.where(b[i, j + 1] > 0, {statement.partition(' = ')[2]}, a[i, j])"
            statement = f"if b[i, j + 1] > 0: {statement}"
        for cell, part in cells.items():
            whole_form = whole_form.replace(cell, part)
        return self.call(f"{loops[0]}\n    {loops[1]}\n        {statement}", a, b, whole_form)

    def recurrence(self, x):
        a, b = self.loop_operands(self.matrix(x))
        need(min(a.shape) > 1)
        formula = self.loop_formula(a, ["a[i - 1, j]", "a[i, j - 1]", "a[i - 1, j - 1]", "b[i, j]", "s"])
        lines = ["s = b[0, 0]", f"for i in {self.rounds(a.shape[0], 8)}:"]
        lines += [f"    for j in {self.rounds(a.shape[1], 11)}:", f"        a[i, j] = {formula}"]
        lines += [f"        if a[i, j] > b[i, j]: {self.random.choice(['s = a[i, j]', 'break', 'pass'])}"]
        return self.call("\n".join(lines), a, b)

    def scattering_loop(self, x):
        a, b = self.loop_operands(self.vector(x))
        need(a.shape[0] > 100)
        formula = self.loop_formula(a, ["b[i]", "a[i]", "a[-1 - i]"], 1)
        return self.call(
            f"for i in range(70):\n    a[int(b[i] % 101) - 50] {self.random.choice(['=', '+='])} {formula}",
            a,
            b,
        )

    def loop_until(self, x):
        a, b = self.loop_operands(x)
        need(a.shape and a.array.size)
        test = self.random.choice(["(a > b).any()", "a.max() > 2", "(a < b).sum() % 3"])
        change = self.random.choice(
            ["a[a > b] -= 1", f"a[...] = {self.loop_formula(a, ['a', 'b', 'a[::-1]'])}"]
        )
        return self.call(f"t = 0\nwhile t < 4 and {test}:\n    {change}\n    t += 1", a, b)

    def loop_nest(self, x):
        x = self.of_type(self.exact(self.vector(x)), "float64")
        need(x.array.size)
        shape = (nests.SIDE, nests.SIDE)
        a, b = (self.add(f"{x}[positions({self.seed()}, {shape}, {x.array.size})]") for _ in range(2))
        body = textwrap.dedent("\n".join(nests.Writer(self.random.random()).block([], 2)))
        inner = self.define(body, "A, B, P, n, s")
        # NumPy reads its own writes when it assigns a row to a column that crosses it.
        exec(re.sub(r"\] = (.*)", r"] = np.copy(\1)", self.functions[-1]), self.scope)
        return self.call(
            f"{inner}(a, b.copy(), np.arange({nests.SIDE}) * 7 % {nests.SIDE}, 8, a[0, 0])", a, b
        )
