"""Seeded random programs in which dense, sparse, frame and loop work feed each other.

A program is Python source with one value on each line. The expected values come from NumPy, SciPy and pandas
while it is drawn. `scopes.py` has the functions that the source calls.
"""

import math
import re
import warnings

import numpy as np
from frame_work import FrameWork
from library_steps import WITH_GAPS, WITHOUT_GAPS
from loop_work import LoopWork
from scopes import reference_scope
from sparse_work import SparseWork

from programs import SMALL_SHAPES, Program, Unsuitable, Value, names_in, need

# How often a program has each kind of work beside dense work. It has at least one.
KINDS = {"sparse": 0.55, "frame": 0.25, "loop": 0.3}


class MixedProgram(SparseWork, FrameWork, LoopWork, Program):
    least_limit = 40_000

    def __init__(self, seed):
        self.traits = {}  # For each value, the kinds of work that it comes from.
        self.hidden = set()  # Values that no later step may pick.
        self.functions = []  # The sources of those that `tp.jit` gets.
        self.extra_outputs = []
        super().__init__(seed, reference_scope())
        self.reads_files = self.chance(0.5 if self.is_large else 0.12)
        self.borrows = self.chance(0.5)

    def first_shape(self):
        """Most are just too large for the path of small work, since they compile like large ones."""
        self.is_large = self.chance(0.04)
        if self.is_large:
            size = self.random.randint(100_000, 2_500_000 if self.chance(0.03) else 400_000)
        elif self.chance(0.15):
            return self.random.choice(SMALL_SHAPES)
        else:
            size = round(2100 * 2 ** self.random.uniform(0, 3))
        return self.shape_of_about(size)

    def grow(self):
        kinds = []
        while not kinds:
            kinds = [kind for kind, share in KINDS.items() if self.chance(share)]
        plan = [getattr(self, f"{kind}_steps")() for kind in kinds]
        plan += [self.dense_steps()] * self.random.randint(1, 12 if self.chance(0.1) else 4)
        self.random.shuffle(plan)
        results = [self.step(steps) for steps in plan]
        used = {name for value in self.needed(results) for name in names_in(value.source)}
        return [x for x in results if x.name not in used or self.chance(0.1)] + self.extra_outputs

    def dense_steps(self):
        return [*super().dense_steps(), *[self.from_library] * 10, *[self.write_through_view] * 2, self.save]

    def operands(self):
        return [x for x in self.values.values() if isinstance(x, Value) and x.name not in self.hidden]

    def operand(self):
        if self.chance(0.02):  # No step of some kind may suit the values so far, as when all are bool.
            return self.add(f"data({self.seed()}, (67, 41), 'float64')")
        follows = self.latest.array.size > 2048 and self.chance(0.7)
        return self.latest if follows else super().operand()

    def inherited(self, source):
        return set().union(*(self.traits[name] for name in names_in(source)))

    def add(self, source, *bounds, trait=None, **options):
        traits = self.inherited(source)
        if "sparse" in traits and re.search("[*/@]", source) and "expected" not in options:
            # An unstored zero times NaN is zero, which NumPy cannot tell.
            need(not any(self.has_gaps(self.values[name]) for name in names_in(source)))
        value = super().add(source, *bounds, **options)
        self.traits[value.name] = traits | {trait} - {None}
        return value

    @staticmethod
    def has_gaps(x):
        return x.is_float and np.isnan(x.array).any()

    def whole(self, x, gaps=False):
        """Small whole numbers that follow from `x`, and that no rounding error in it can change."""
        if x.is_float and not x.is_whole:
            wide = x.array.astype(float)
            need(np.array_equal(np.round(wide - x.error), np.round(wide + x.error), equal_nan=True))
            x = self.add(f"xp.round({x})", 0)
        if self.has_gaps(x) and not gaps:
            x = self.add(f"xp.where(xp.isnan({x}), 0, {x})")
        return self.add(f"{x} % 7") if x.scale > 100 else x

    def exact(self, x):
        return x if x.error == 0 else self.whole(x, gaps=True)

    def of_type(self, x, dtype):
        if x.is_float and "float" not in dtype:
            x = self.add(f"xp.astype({self.whole(x)}, 'int64')")
        return x if x.type == dtype else self.add(f"xp.astype({x}, '{dtype}')")

    def matrix(self, x):
        if len(x.shape) == 2:
            return x
        size = x.array.size
        rows = x.shape[0] if len(x.shape) > 2 else min(size, self.random.choice([1, 7, math.isqrt(size)]))
        if rows == 0:
            return self.add(f"xp.reshape({x}, (0, 3))")
        return self.add(
            f"xp.reshape(xp.reshape({x}, (-1,))[:{size - size % rows}], ({rows}, {size // rows}))"
        )

    def vector(self, x):
        if len(x.shape) == 2 and x.shape[0] > 2048 and x.shape[1] and self.chance(0.7):
            return self.add(f"{x}[:, {self.random.randrange(x.shape[1])}]")
        return x if len(x.shape) == 1 else self.add(f"xp.reshape({x}, (-1,))")

    def from_library(self, x):
        template = self.random.choice(WITH_GAPS + WITHOUT_GAPS)
        x = self.matrix(x) if re.search("tri[lu]|pad|diagonal", template) else x  # Else they may be huge.
        x, axis = self.whole(x, gaps=template in WITH_GAPS), self.axis(x)
        y = self.whole(self.find(lambda shape: shape == x.shape, x.shape)) if "{y}" in template else x
        need(x.array.size * max(x.scale, y.scale) ** 2 < 2**24 or "float32" not in (x.type, y.type))
        source = template.format(x=x, y=y, axis=axis, n=x.shape[axis], k=self.random.randint(1, 3))
        # An unstored zero divided by zero is zero.
        need("/" not in source or "sparse" not in self.inherited(source))
        try:
            with warnings.catch_warnings(action="error"):
                return self.add(source, reduces=True)
        except (ValueError, IndexError, RuntimeWarning) as refusal:
            raise Unsuitable from refusal

    def write_through_view(self, x):
        """The write shows in the view's base, but neither in `x` nor in a value that was recorded before."""
        need(x.shape)
        view = base = self.add(f"{x}.copy()")
        for _ in range(self.random.randint(1, 2)):
            self.hidden.add(view.name)
            view = self.add(f"{view}.T" if self.chance(0.3) else f"{view}[{self.key(view.shape)}]")
        self.hidden.add(view.name)
        need(view.shape)
        before = self.add(f"xp.abs({self.random.choice([base, view])})")
        if self.chance(0.3):
            value = self.add(f"{view}[::-1]")
            self.hidden.add(value.name)
        else:
            value = self.partner(view.shape, may_grow=False)
        need(x.is_float or not value.is_float)
        symbol = self.random.choice(["=", "=", "+=", "-="])
        result = self.add(f"assigned({base}, {view}, '{symbol}', {value})", x.error + value.error)
        self.extra_outputs += [before] * self.chance(0.5)
        return result

    def save(self, x):
        suffix = self.random.choice(["npy", "nc"]) if x.is_float and x.array.size > 1 else "npy"
        return self.add(f"saved({x}, '{suffix}')", trait="file")

    def kinds(self):
        return set().union(*(self.traits[x.name] for x in self.outputs))

    def listing(self, outputs):
        text = f"{self.source(outputs)}compute({', '.join(map(format, outputs))})"
        for number, function in reversed(list(enumerate(self.functions))):
            text = function * bool(re.search(rf"\bf{number}\b", text)) + text
        return text
