"""Seeded random queries on frames, as Python source over `f`, `g`, `col`, `lit`, `np` and `tp`."""

import numpy as np
import pyarrow as pa

WORDS = [
    "",
    "a",
    "ab",
    "abcdefgh",
    "abcdefghi",
    "é☃",
    "b" * 40,
    "a\0b",
    "acb",
    "b" * 19 + "a" + "b" * 20,
    "abcde",
    "abcdd",
]
WHOLE = ["int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"]
REAL = ["float32", "float64"]
NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-7",
    "100",
    "300",
    "2**31",
    "2**62",
    "0.5",
    "-2.25",
    "0.0",
    "0.1",
    "1e300",
]


def random_table(rng, rows):
    """Few distinct values, and sums of floats that are exact in any order. Some have extremes and gaps."""
    columns = {}
    for number, kind in enumerate(
        ["int64", "float64", "string", *rng.choice([*WHOLE, *REAL, "bool", "date"], 5)]
    ):
        values = rng.integers(-3, rng.choice([3, 12, 100, rows + 1]), rows)
        odd = rng.random(rows) < rng.choice([0, 0, 0, 0.1])
        if kind in WHOLE:
            ends = np.array([np.iinfo(kind).min, np.iinfo(kind).max], kind)
            values = np.where(
                odd, rng.choice(ends, rows), (abs(values) if "u" in kind else values).astype(kind)
            )
        elif kind in REAL:
            values = np.where(odd, rng.choice([np.nan, np.inf, -np.inf, -0.0], rows), values / 4).astype(kind)
        else:
            words = np.array(WORDS, object)[values % len(WORDS)]
            values = {"bool": values % 2 == 0, "date": values.astype("M8[D]"), "string": words}[kind]
        gaps = rng.random(rows) < rng.choice([0, 0, 0.2, 0.2, 0.2, 1], p=[0.3, 0.28, 0.2, 0.1, 0.1, 0.02])
        columns[f"c{number}"] = pa.array(values, pa.string() if kind == "string" else None, mask=gaps)
    return pa.table(columns)


class Queries:
    def __init__(self, rng):
        self.rng, self.schema, self.names = rng, {}, 0

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def column(self, *kinds):
        names = [name for name, kind in self.schema.items() if not kinds or kind in kinds]
        return f"col({self.pick(*names or self.schema)!r})"

    def some_names(self):
        return list(dict.fromkeys(self.pick(*self.schema) for _ in range(self.pick(1, 1, 2, 3))))

    def operand(self, depth):
        return self.pick(*NUMBERS) if self.rng.random() < 0.4 else self.number(depth)

    def number(self, depth=2):
        if depth == 0 or self.rng.random() < 0.25:
            return self.column(*WHOLE, *REAL)
        x, y = self.number(depth - 1), self.operand(depth - 1)
        return self.pick(
            *(f"({x} {sign} ({y}))" for sign in ("+", "-", "*", "/", "//", "%")),
            f"(({y}) {self.pick('-', '/')} {x})",
            f"(-{x})",
            f"{x}.{self.pick('abs', 'sqrt', 'floor', 'ceil', 'round')}()",
            f"{x}.round({self.pick(1, 2, -1)})",
            self.pick(f"{self.column('string')}.str.upper().str.len()", f"{self.column('date')}.dt.month()"),
            f"{x}.cast({self.pick('float64', 'float64', 'int64')!r})",
            f"{x}.clip({self.pick('', 'None, ')}{y})",
            f"{x}.fill_missing({y})",
            f"{self.pick(x, 'lit(1)')}.where({self.condition(depth - 1)}, {y})",
        )

    def condition(self, depth=2):
        if depth > 0 and self.rng.random() < 0.3:
            x, y = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick(f"({x} & {y})", f"({x} | {y})", f"(~{x})", f"({x} == {y})")
        sign, x, text = self.pick("<", "<=", ">", ">=", "==", "!="), self.number(depth), self.column("string")
        return self.pick(
            *[f"({x} {sign} {self.operand(max(depth - 1, 0))})"] * 5,
            f"({self.column('date')} {sign} {self.column('date')})",
            f"({self.column('date')} {sign} np.datetime64('1970-01-03'))",
            f"{x}.is_in([{self.pick(*NUMBERS)}, {self.pick(*NUMBERS)}])",
            f"{self.pick(x, self.column())}.is_missing()",
            f"({text} {sign} {self.pick(*WORDS)!r})",
            f"{text}.is_in([{self.pick(*WORDS)!r}, 'ab'])",
            f"{text}.str.{self.pick('contains', 'startswith', 'endswith')}({self.pick(*WORDS)!r})",
        )

    def value(self):
        return self.pick(self.column(), self.number(), self.number(), self.condition(1))

    def aggregate(self):
        x = self.column(*WHOLE, *REAL)
        other = self.pick("tp.row_count()", f"{x}.min()")
        return self.pick(
            "tp.row_count()",
            f"{self.value()}.{self.pick('count', 'count_distinct', 'min', 'max')}()",
            f"{self.pick(x, f'({x} * 2)', self.condition(0))}.{self.pick('sum', 'mean')}()",
            f"{x}.{self.pick('std()', 'var()', 'median()', 'quantile(0.3)', 'quantile(1)')}",
            f"{self.condition(0)}.{self.pick('any', 'all')}()",
            f"({x}.{self.pick('sum', 'max')}() {self.pick('/', '*', '-')} {other})",
        )

    def step(self, schema, other):
        """A method call for a frame of that schema. `other` is the schema of `g`."""
        self.schema = schema
        keys = self.some_names()
        shared = [name for name in schema if name in other] or ["c0"]
        on = list(dict.fromkeys([self.pick(*shared), self.pick(shared[0], *shared)][: self.pick(1, 1, 2)]))
        right = self.pick("g", f"g.distinct({on})", f"g.distinct({on})", "g.filter(col('c0') > 1)")
        totals = ", ".join(f"{self.name()}={self.aggregate()}" for _ in range(self.pick(1, 2, 3)))
        return self.pick(
            f"filter({self.condition()})",
            f"filter({self.column(*WHOLE)} >= {self.column(*WHOLE)}.mean())",
            f"with_columns({self.name()}={self.value()})",
            f"with_columns({self.name()}={self.pick(self.value(), *NUMBERS)})",
            f"sort({keys}, descending={[self.pick(False, True) for _ in keys]})",
            f"sort({self.value()}, descending={self.pick(False, True)})"
            f".limit({self.pick(0, 1, 9)}, {self.pick(0, 3)})",
            f"distinct({keys})",
            f"join({right}, {on}, {self.pick('inner', 'left', 'semi', 'anti')!r})",
            f"join(g.head({self.pick(1, 3)}), how='cross')",
            f"group_by({keys}).agg({totals})",
            f"group_by({self.name()}={self.value()}).agg({totals})",
            f"agg({totals})",
        )
