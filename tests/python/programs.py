"""Seeded random array programs, as Python source that runs under NumPy and under Tempe.

Each value carries a bound on how far from NumPy's it may be. Operations that jump (comparisons, roundings,
argmin) only get values whose bound is zero, so a disagreement is never bad luck.
"""

import contextlib
import math
import random
import re
from dataclasses import dataclass

import numpy as np
from support import DTYPES

SMALL_SHAPES = [(), (0,), (1,), (7,), (0, 3), (5003, 0), (1, 1), (3, 5), (2, 0, 3), (2, 3, 4)]
LARGE_SHAPES = [
    *[(4099,), (65537,), (300_007,), (20011, 1), (30011, 2), (20011, 3), (9001, 7), (5003, 16), (4001, 33)],
    *[(1, 20011), (3, 30011), (17, 5003), (2003, 100), (257, 263), (128, 512), (61, 1031), (400, 400)],
    *[
        (37, 41, 43),
        (2, 5003, 3),
        (3001, 4, 5),
        (3, 5, 4001),
        (101, 1, 211),
        (11, 13, 17, 19),
        (5, 1, 997, 2, 3),
    ],
]
LAYOUTS = ["rows"] * 4 + ["columns", "strided", "reversed"]


def data(seed, shape, dtype, layout="rows", values="whole"):
    """Sums of "whole" values are exact in any order. "gappy" ones hold a few NaNs."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-9, 10, shape) if values == "whole" else rng.normal(0, 3, shape)
    x = np.array(x > 0 if dtype == "bool" else x).astype(dtype)
    if values == "gappy" and x.size:
        x.flat[rng.integers(x.size, size=2)] = np.nan
    if x.ndim == 0 or layout == "rows":
        return x
    if layout == "columns":
        return np.asfortranarray(x)
    return np.repeat(x, 2, axis=-1)[..., ::2] if layout == "strided" else np.flip(np.flip(x).copy())


def positions(seed, shape, extent):
    return np.random.default_rng(seed).integers(-extent, extent, shape)


def updated(x, key, value):
    x = x.copy()
    x[key] = value
    return x


class Wide:
    """NumPy, but summing float32 as float64: along some axes it loses more than Tempe may."""

    def __getattr__(self, name):
        function = getattr(np, name)

        def widened(x, **options):
            if x.dtype != np.float32:
                return function(x, **options)
            return function(x.astype(np.float64), **options).astype(np.float32)

        return widened if name in ("sum", "mean", "var", "std") else function


def namespace(xp):
    return {
        "xp": xp,
        "s_": np.s_,
        "updated": updated,
        "data": lambda *arguments: xp.asarray(data(*arguments), copy=False),
        "positions": lambda *arguments: xp.asarray(positions(*arguments)),
    }


@dataclass
class Value:
    name: str
    source: str
    array: np.ndarray
    error: float  # The most by which an element may differ from NumPy's.
    elementwise: bool  # Whether no floats were reduced on the way, so that fusing cannot change a bit.

    def __post_init__(self):
        self.shape, self.type = self.array.shape, self.array.dtype.name
        self.is_float = self.array.dtype.kind == "f"
        self.scale = float(np.fmax.reduce(np.abs(self.array.astype(float)), axis=None, initial=0))

    def __format__(self, spec):
        return self.name

    @property
    def is_whole(self):
        return self.error == 0 and np.array_equal(self.array, np.floor(self.array))


def names_in(source):
    return re.findall(r"\bv\d+\b", source)


class Unsuitable(Exception):
    """The step that was drawn does not suit its operands."""


def need(condition):
    if not condition:
        raise Unsuitable


class Program:
    least_limit = 400_000  # No value has more elements than this, or than twice the first.

    def __init__(self, seed, scope=None):
        self.random = random.Random(seed)
        self.values = {}
        self.scope = scope or namespace(Wide())
        self.dtype = self.random.choice(["float64", "float64", "float32", self.random.choice(DTYPES)])
        shape = self.first_shape()
        self.max_size = max(self.least_limit, 2 * math.prod(shape))
        self.latest = self.input(shape)
        self.outputs = self.grow()
        self.keeps_names = self.chance(0.25)
        self.computes_together = self.chance(0.75)

    def grow(self):
        """Adds the steps, and gives the outputs."""
        length = self.random.randint(1, 30 if self.max_size < 10**6 and self.chance(0.3) else 10)
        results = [self.step(self.dense_steps()) for _ in range(length)]
        return [value for value in results[:-1] if self.chance(0.2)] + results[-1:]

    def dense_steps(self):
        steps = (
            [self.unary] * 2 + [self.binary] * 5 + [self.reduce] * 4 + [self.view] * 4 + [self.product] * 2
        )
        steps += [self.where, self.cast, self.concat, self.gather, self.update, self.scan]
        return steps + [self.centre] * 2 + [self.neighbours]

    def operands(self):
        return list(self.values.values())

    def operand(self):
        # Small values skip the compiler, so large ones are preferred.
        values = self.operands()
        weights = [(1 + 5 * (v.array.size > 4000)) * (1 + 5 * (v is self.latest)) for v in values]
        return self.random.choices(values, weights)[0]

    def step(self, steps):
        while True:
            x = self.operand()
            with contextlib.suppress(Unsuitable):
                self.latest = self.random.choice(steps)(x)
                return self.latest

    def first_shape(self):
        if self.chance(0.1):
            return self.random.choice(SMALL_SHAPES)
        if self.chance(0.4):
            return self.random.choice(LARGE_SHAPES)
        # Now and then larger than the caches.
        return self.shape_of_about(5_000_000 if self.chance(0.02) else self.random.randint(3000, 300_000))

    def shape_of_about(self, size):
        """One or two long axes among short ones."""
        shape = [round(2 ** self.random.uniform(0, 7)) for _ in range(self.random.choice([0, 1, 1, 1, 2]))]
        rest = size // math.prod(shape) + 1
        long_axes = [math.isqrt(rest)] * 2 if self.chance(0.2) else [rest]
        for extent in long_axes:
            shape.insert(0 if self.chance(0.6) else self.random.randint(0, len(shape)), extent)
        return tuple(shape)

    def needed(self, outputs):
        names = {value.name for value in outputs}
        for value in reversed(self.values.values()):
            if value.name in names:
                names.update(names_in(value.source))
        return [value for value in self.values.values() if value.name in names]

    def source(self, outputs):
        return "".join(f"{v} = {v.source}  # {v.type} {v.shape}\n" for v in self.needed(outputs))

    def record(self, xp, outputs):
        """The outputs, and whatever else the program still holds while they are computed."""
        scope = namespace(xp)
        exec(self.source(outputs), scope)
        results = [scope[value.name] for value in outputs]
        if not self.keeps_names:
            scope.clear()
        return results, scope

    def chance(self, probability):
        return self.random.random() < probability

    def add(self, source, error=None, rounding=0, reduces=False, expected=None):
        """`error` is what the operands' errors can cause; `rounding` is what the step adds, in epsilons.

        `expected` is the value of a source that NumPy cannot run.
        """
        operands = [self.values[name] for name in names_in(source)]
        try:
            with np.errstate(all="ignore"):
                array = np.asarray(eval(source, self.scope) if expected is None else expected)
        except (TypeError, OverflowError) as refusal:
            raise Unsuitable from refusal
        need(array.dtype.name in DTYPES and array.size <= self.max_size and array.ndim <= 5)
        if error is None:
            error = max((operand.error for operand in operands), default=0)
        value = Value(f"v{len(self.values)}", source, array, error, all(x.elementwise for x in operands))
        if value.is_float:
            need(value.scale < 1e12)
            value.elementwise &= not reduces
            if error or rounding:
                value.error += float(np.finfo(array.dtype).eps) * (rounding + 4 * value.scale)
        self.values[value.name] = value
        self.scope[value.name] = array
        return value

    def seed(self):
        return self.random.randrange(1000)

    def input(self, shape):
        need(math.prod(shape) <= self.max_size)
        dtype = self.dtype if self.chance(0.85) else self.random.choice(DTYPES)
        if self.chance(0.1):
            made = [f"xp.full({shape}, 3)", f"xp.reshape(xp.arange({math.prod(shape)}), {shape}) % 11"]
            return self.add(f"xp.astype({self.random.choice(made)}, '{dtype}')")
        values = self.random.choice(["whole"] * 5 + ["real"] * 4 + ["gappy"]) if "float" in dtype else "whole"
        return self.add(
            f"data({self.seed()}, {shape}, '{dtype}', '{self.random.choice(LAYOUTS)}', '{values}')"
        )

    def find(self, suits, shape):
        """A value whose shape suits, or else a new input of `shape`."""
        found = [value for value in self.operands() if suits(value.shape)]
        return self.random.choice(found) if found and self.chance(0.7) else self.input(shape)

    def partner(self, shape, may_grow=True):
        def broadcasts(other):
            try:
                both = np.broadcast_shapes(shape, other)
            except ValueError:
                return False
            return math.prod(both) <= self.max_size if may_grow else both == shape

        if self.chance(0.2):
            return self.add(f"xp.asarray({self.random.choice([2, 3, -1, 0.5])}).astype('{self.dtype}')")
        start = self.random.randint(0, len(shape)) if self.chance(0.4) else 0
        return self.find(broadcasts, tuple(1 if self.chance(0.25) else n for n in shape[start:]))

    def axis(self, x):
        need(x.shape)
        return self.random.randrange(len(x.shape))

    def unary(self, x):
        if self.chance(0.4):
            # None of these stretches a difference by more than 1.
            smooth = [
                "xp.tanh({})",
                "xp.sin({})",
                "xp.exp(-xp.abs({}))",
                "xp.log(xp.abs({}) + 1)",
                "xp.atan({})",
            ]
            need(x.is_float)
            return self.add(self.random.choice(smooth).format(x), rounding=4)
        exact = ["-{}", "xp.abs({})", "{} + 1", "2 - {}", "xp.clip({}, 1, 5)", "{} / 3"]
        jumps = [
            "xp.floor({})",
            "xp.sign({})",
            "~{}",
            "{} > 1",
            "xp.isnan({})",
            "{} % 3",
            "xp.pow({}, 2)",
            "xp.where(xp.isinf({0}), 0, {0} // 2)",
        ]
        jumps += ["xp.sqrt(xp.abs({} * 1.5))"]
        return self.add(self.random.choice(exact + (jumps if x.error == 0 else [])).format(x))

    def centre(self, x):
        return self.binary(x, self.reduce(x, keepdims=True))

    def neighbours(self, x):
        before = ":, " * self.axis(x)
        return self.binary(self.add(f"{x}[{before}1:]"), self.add(f"{x}[{before}:-1]"))

    def binary(self, x, y=None):
        y = y or self.partner(x.shape)
        if self.chance(0.5):
            x, y = y, x
        errors = dict.fromkeys(
            ["{} + {}", "{} - {}", "xp.maximum({}, {})", "xp.minimum({}, {})"], x.error + y.error
        )
        errors["{} * {}"] = x.error * (y.scale + y.error) + y.error * x.scale
        if y.is_float:
            errors["{} / (xp.abs({}) + 1)"] = x.error + 4 * y.error * x.scale
        if x.error == y.error == 0 and self.chance(0.4):
            jumps = ["<", "==", ">=", "!="] + (
                [] if x.is_float or y.is_float else ["&", "|", "^", "//", "%", ">>"]
            )
            errors = {f"{{}} {symbol} {{}}": 0 for symbol in jumps}
        form = self.random.choice(list(errors))
        return self.add(form.format(x, y), errors[form])

    def where(self, x):
        test = self.partner(x.shape, may_grow=False)
        need(test.error == 0)
        return self.add(f"xp.where({test} > 0, {x}, {self.partner(x.shape)})")

    def cast(self, x):
        dtype = self.random.choice(DTYPES)
        if x.is_float and "float" not in dtype:
            need(x.error == 0 and x.scale < 100 and np.all(x.array > (-1 if dtype[0] == "u" else -100)))
        return self.add(f"xp.astype({x}, '{dtype}')")

    def summed(self, source, count, scale, error, is_whole):
        """For sums of `count` terms of at most `scale`, each off by at most `error`."""
        is_exact = is_whole and count * scale < 2**24
        return self.add(
            source, count * error, 0 if is_exact else (64 + count / 16) * count * scale, reduces=True
        )

    def reduce(self, x, keepdims=False):
        kinds = ["sum"] * 4 + ["min", "max", "mean", "mean", "var", "std", "prod", "argmin", "argmax"]
        kind = self.random.choice([*kinds, "any", "all", "count_nonzero"])
        axes = tuple(axis for axis in range(len(x.shape)) if self.chance(0.5))
        axis = None if self.chance(0.15) else self.axis(x) if kind.startswith("arg") or not axes else axes
        count = x.array.size if axis is None else math.prod(np.take(x.shape, np.ravel(axis)).tolist())
        source = f"xp.{kind}({x}, axis={axis}, keepdims={keepdims or self.chance(0.4)})"
        need(count > 0 or kind in ("sum", "prod", "any", "all", "count_nonzero"))
        if kind == "sum":
            return self.summed(source, count, x.scale, x.error, x.is_whole)
        if kind == "mean":
            return self.add(
                source, rounding=0 if x.is_whole and count * x.scale < 2**24 else 1e3 * x.scale, reduces=True
            )
        if kind == "var":
            return self.add(source, 4 * x.error * (x.scale + x.error), 1e3 * x.scale**2, reduces=True)
        if kind == "std":
            return self.add(source, rounding=1e3 * x.scale, reduces=True)
        if kind == "prod":
            need(not x.is_float or (x.is_whole and count * math.log2(max(x.scale, 1)) < 24))
        need(x.error == 0 or kind in ("min", "max"))
        return self.add(source, reduces=True)

    def scan(self, x):
        axis = self.axis(x)
        if self.chance(0.3):
            return self.add(f"xp.sort({x}, axis={axis})")
        need(not x.is_float or (x.is_whole and x.shape[axis] * x.scale < 2**24))
        return self.add(f"xp.cumulative_sum({x}, axis={axis})")

    def product(self, x):
        need(x.shape)
        if len(x.shape) >= 2 and self.chance(0.3):
            y, left, right = x, *self.random.choice([(f"{x}.mT", x), (x, f"{x}.mT")])
            depth, width = x.shape[-2:] if right is x else x.shape[:-3:-1]
            need(math.prod(x.shape[:-2]) * width**2 <= self.max_size)
        else:
            on_left = self.chance(0.6)
            depth = x.shape[-1] if on_left or len(x.shape) == 1 else x.shape[-2]
            width = self.random.choice([(), (), (1,), (2,), (5,), (16,), (67,), (300,)])
            need(x.array.size * math.prod(width) <= self.max_size * max(depth, 1))
            batch = x.shape[:-2] if width and self.chance(0.5) else ()
            shape = (*batch, depth, *width) if on_left else (*batch, *width, depth)
            y = self.find(lambda other: other in (shape, (depth,)), shape)
            left, right = (x, y) if on_left else (y, x)
        need(x.array.size * y.array.size / max(depth, 1) < 1e9 or len(x.shape) > 2)
        error = x.error * (y.scale + y.error) + y.error * x.scale
        return self.summed(f"{left} @ {right}", depth, x.scale * y.scale, error, x.is_whole and y.is_whole)

    def key(self, shape):
        def entry(extent):
            if extent and self.chance(0.15):
                return str(self.random.randrange(-extent, extent))
            part = self.random.randint(0, extent)
            return self.random.choice(
                [":", ":", ":", "1:", ":-1", "1:-1", "::2", "::-1", "-2::-3", f"{part}:", f":{part}"]
            )

        entries = [entry(extent) for extent in shape]
        if self.chance(0.2):
            entries.insert(self.random.randint(0, len(entries)), "None")
        return ", ".join([*entries, "..."])

    def view(self, x):
        kind = self.random.choice(
            ["slice", "slice", "transpose", "transpose", "reshape", "reshape", "broadcast"]
        )
        if kind == "slice":
            return self.add(f"{x}[{self.key(x.shape)}]")
        if kind == "transpose":
            return self.add(f"xp.permute_dims({x}, {self.random.sample(range(len(x.shape)), len(x.shape))})")
        if kind == "broadcast":
            shape = [
                self.random.choice([1, 3, 50]) if n == 1 else n for n in (1,) * self.chance(0.5) + x.shape
            ]
            return self.add(f"xp.broadcast_to({x}, {shape})")
        size = x.array.size
        divisors = [d for d in range(1, 600) if size % d == 0] if size else [1]
        first = self.random.choice(divisors)
        shapes = [(-1,), (first, -1), (-1, first), x.shape[::-1]]
        if size and x.shape:
            shapes += [(x.shape[0], -1), (-1, x.shape[-1])]
        return self.add(f"xp.reshape({x}, {self.random.choice(shapes)})")

    def concat(self, x):
        if self.chance(0.25):
            y = self.find(lambda shape: shape == x.shape, x.shape)
            return self.add(f"xp.stack([{x}, {y}], axis={self.random.randint(0, len(x.shape))})")
        axis = self.axis(x)
        if self.chance(0.15):
            return self.add(f"xp.roll({x}, {self.random.randint(-5, 5)}, axis={axis})")

        def resized(shape, extent):
            return (*shape[:axis], extent, *shape[axis + 1 :])

        def joins(shape):
            return len(shape) == len(x.shape) and resized(shape, 0) == resized(x.shape, 0)

        parts = [x]
        for _ in range(self.random.randint(1, 3)):
            parts.append(self.find(joins, resized(x.shape, self.random.choice([0, 1, 1, 3, 40]))))
        self.random.shuffle(parts)
        return self.add(f"xp.concat([{', '.join(map(format, parts))}], axis={axis})")

    def picking_key(self, x):
        axis = self.axis(x)
        need(x.array.size)
        if self.chance(0.25):
            return (
                ":, " * axis
                + f"data({self.seed()}, {x.shape[axis : axis + self.random.randint(1, 2)]}, 'bool')"
            )
        shape = self.random.choice([(0,), (1,), (5,), (3, 4), (x.shape[axis],), (10007,)])
        axes = {axis, self.axis(x)} if self.chance(0.4) else {axis}
        need(math.prod(shape) * math.prod(n for i, n in enumerate(x.shape) if i not in axes) <= self.max_size)
        return ", ".join(
            f"positions({self.seed()}, {shape}, {n})" if i in axes else ":" for i, n in enumerate(x.shape)
        )

    def gather(self, x):
        return self.add(f"{x}[{self.picking_key(x)}]")

    def update(self, x):
        need(x.shape)
        key = self.key(x.shape) if self.chance(0.6) else self.picking_key(x)
        value = self.partner(eval(f"{x}[{key}].shape", self.scope), may_grow=False)
        need(x.is_float or not value.is_float)
        return self.add(f"updated({x}, s_[{key}], {value})")
