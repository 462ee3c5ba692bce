"""The frame steps of mixed programs: arrays become a table, which is queried and becomes arrays again.

pandas gives the expected tables. Its nullable types treat missing values as SQL does.
"""

import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse
from tables import random_table

from programs import names_in, need

PAYLOADS = ["bool", "int8", "uint32", "int64", "float32", "float64", "timestamp"]
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
COMPARISONS = {"<": operator.lt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}


@dataclass
class Table:
    name: str
    source: str
    frame: pd.DataFrame
    elementwise: bool
    error = 0
    type = "frame"

    def __post_init__(self):
        self.shape = self.frame.shape

    def __format__(self, spec):
        return self.name

    def columns(self, kinds):
        return [name for name, dtype in self.frame.dtypes.items() if dtype.kind in kinds]

    def tame_columns(self):
        """Those of small whole numbers, whose sums are exact in any order."""
        numbers = {name: floats(self.frame[name], 0) for name in self.columns("iuf")}
        return [name for name, x in numbers.items() if np.all((np.abs(x) < 10**4) & (x == np.floor(x)))]


def floats(column, gap=np.nan):
    return column.to_numpy(float, na_value=gap)


def from_arrow(table):
    def nullable(kind):
        name = np.dtype(kind.to_pandas_dtype()).name
        special = {"bool": "boolean", "object": "string"}
        if not name.startswith("datetime"):
            return pd.api.types.pandas_dtype(special.get(name, name.title().replace("Uint", "UInt")))
        return None

    return table.to_pandas(types_mapper=nullable, use_threads=False)


class FrameWork:
    def frame_steps(self):
        return [self.query]

    def add_table(self, source, frame):
        need(len(frame) <= self.max_size)
        elementwise = all(self.values[name].elementwise for name in names_in(source))
        table = Table(f"v{len(self.values)}", source, frame.reset_index(drop=True), elementwise)
        self.values[table.name] = table
        self.traits[table.name] = self.inherited(source) | {"frame"}
        return table

    def one_of(self, names):
        need(names)
        return self.random.choice(list(names))

    def query(self, x):
        f = self.table_of(x)
        steps = [self.filter_rows, self.add_formula, self.group, self.join] * 2
        steps += [self.sort_rows, self.distinct, self.slice_rows, self.union, self.fill, self.sql]
        steps += [self.add_own_array, self.save_table]
        for _ in range(self.random.randint(1, 3)):
            f = self.random.choice(steps)(f)
        result = self.random.choice([self.column] * 2 + [self.to_matrix, self.edges, self.moments])(f)
        self.extra_outputs += [f] * self.chance(0.4)
        return result

    def table_of(self, x):
        """`k` has few values, and `x` may have gaps."""
        x = self.vector(self.whole(x, gaps=True))
        keys = self.random.choice([1, 4, 4, 50, 5000])
        k = self.add(f"positions({self.seed()}, {x.shape}, {keys})")
        arrays = {"k": pd.array(k.array), "x": pd.array(np.array(x.array))}
        if self.chance(0.5):
            return self.add_table(f"xp.frame({{'k': {k}, 'x': {x}}})", pd.DataFrame(arrays))
        arguments = (self.seed(), x.shape[0], ("string", self.random.choice(PAYLOADS)))
        return self.add_table(
            f"table{arguments}.with_columns(k={k}, x={x})",
            from_arrow(random_table(*arguments)).assign(**arrays),
        )

    def number(self, f):
        """A tame column, in a type that small formulas do not overflow."""
        name = self.one_of(f.tame_columns())
        column = f.frame[name]
        wide = "Float64" if column.dtype.kind == "f" else "Int64"
        return f"col('{name}')" + f".cast('{wide.lower()}')" * (column.dtype != wide), column.astype(wide)

    def formula(self, f):
        (text, column), (other_text, other) = self.number(f), self.number(f)
        kind = self.random.choice([*ARITHMETIC, "%", "//", "clip", "fill", "where"])
        if kind in ARITHMETIC:
            return f"({text} {kind} {other_text})", ARITHMETIC[kind](column, other)
        if kind in ("%", "//"):
            return f"({text} {kind} 3)", column % 3 if kind == "%" else column // 3
        if kind == "clip":
            return f"{text}.clip(-2, 5).abs()", column.clip(-2, 5).abs()
        if kind == "fill":
            return f"{text}.fill_missing(4)", column.fillna(4)
        return f"{text}.where({other_text} > 0)", column.where((other > 0).fillna(False))

    def condition(self, f, depth=1):
        if depth and self.chance(0.3):
            (left_text, left), (right_text, right) = self.condition(f, 0), self.condition(f, 0)
            if self.chance(0.5):
                return f"({left_text} | {right_text})", left | right
            return f"({left_text} & ~{right_text})", left & ~right
        if self.chance(0.15):
            name = self.one_of(list(f.frame))
            return f"~col('{name}').is_missing()", f.frame[name].notna().astype("boolean")
        symbol = self.one_of(COMPARISONS)
        if "string" in f.frame and self.chance(0.3):
            return f"(col('string') {symbol} 'ab')", COMPARISONS[symbol](f.frame["string"], "ab").astype(
                "boolean"
            )
        text, column = self.formula(f) if self.chance(0.3) else self.number(f)
        bound = self.random.choice([0, 1, 2, 0.5, -3])
        return f"({text} {symbol} {bound})", COMPARISONS[symbol](column, bound)

    def filter_rows(self, f):
        text, keep = self.condition(f)
        return self.add_table(f"{f}.filter({text})", f.frame[keep.to_numpy(bool, na_value=False)])

    def add_formula(self, f):
        name, (text, column) = self.random.choice("xy"), self.formula(f)
        return self.add_table(f"{f}.with_columns({name}={text})", f.frame.assign(**{name: column}))

    def add_own_array(self, f):
        """An array from a frame lines up with the frame's rows."""
        x = self.exact(self.random.choice([self.unary, self.centre, self.scan])(self.column(f)))
        return self.add_table(f"{f}.with_columns(z={x})", f.frame.assign(z=pd.array(np.array(x.array))))

    def keys(self, f, kinds="biuOM"):
        names = f.columns(kinds)
        need(names)
        return self.random.sample(names, min(len(names), self.random.choice([1, 1, 2])))

    def group(self, f):
        keys = self.keys(f)
        groups, parts, columns = f.frame.groupby(keys, dropna=False), {}, {}
        for name in sorted({*"xy"} - {*keys}):
            function = self.random.choice(["sum", "sum", "min", "max", "count", "count_distinct"])
            of = self.one_of(f.tame_columns() if function == "sum" else f.columns("iuf"))
            parts[name] = f"{name}=col('{of}').{function}()"
            if function == "sum":
                wide = f.frame[of].astype("Float64" if f.frame[of].dtype.kind == "f" else "Int64")
                columns[name] = wide.groupby([f.frame[key] for key in keys], dropna=False).sum()
            else:
                column = groups[of].agg(function.replace("count_distinct", "nunique"))
                columns[name] = column.astype("Int64") if "count" in function else column
        need(parts)
        source = f"{f}.group_by({keys}).agg({', '.join(parts.values())})"
        return self.add_table(source, pd.DataFrame(columns).reset_index().sort_values(keys))

    def join(self, f):
        key = self.one_of(f.columns("iO"))
        if self.chance(0.5):
            other = self.add_table(f"{f}.distinct('{key}')", f.frame.drop_duplicates(key))
        else:
            other = self.add_table(f"{f}.head(9)", f.frame.head(9))
        if self.chance(0.5):
            other = self.filter_rows(other)
        name, how = f"j{other}", self.random.choice(["inner", "inner", "left", "full", "semi", "anti"])
        text, column = self.number(other)
        source = f"{f}.join({other}.select('{key}', {name}={text}), on='{key}', how='{how}')"
        right = pd.DataFrame({key: other.frame[key], name: column, "right": np.arange(other.shape[0])})
        keyed = right[right[key].notna()]
        if how in ("semi", "anti"):
            return self.add_table(
                source, f.frame[f.frame[key].isin(keyed[key]).to_numpy(bool) == (how == "semi")]
            )
        pairs = f.frame.assign(left=np.arange(f.shape[0])).merge(keyed, how.replace("full", "outer"), key)
        if how == "full":
            pairs = pd.concat([pairs, right[right[key].isna()]])
        return self.add_table(source, pairs.sort_values(["left", "right"]).drop(columns=["left", "right"]))

    def sort_rows(self, f):
        keys = self.keys(f, "biufOM")
        descending = [self.chance(0.4) for _ in keys]
        rows = f.frame.sort_values(keys, ascending=[not down for down in descending], kind="stable")
        return self.add_table(f"{f}.sort({keys}, descending={descending})", rows)

    def distinct(self, f):
        keys = self.keys(f, "biufOM")
        return self.add_table(f"{f}.distinct({keys})", f.frame.drop_duplicates(keys))

    def slice_rows(self, f):
        part = self.random.randint(0, f.shape[0])
        cut = self.random.choice([slice(part), slice(part, None), slice(1, -1), slice(None, None, -2)])
        return self.add_table(f"{f}[{cut}]", f.frame.iloc[cut])

    def union(self, f):
        other = self.random.choice([self.filter_rows, self.sort_rows, self.slice_rows])(f)
        return self.add_table(f"{other}.union({f})", pd.concat([other.frame, f.frame]))

    def fill(self, f):
        if self.chance(0.5):
            return self.add_table(f"{f}.drop_missing()", f.frame.dropna())
        return self.add_table(f"{f}.fill_missing(1)", f.frame.fillna(dict.fromkeys(f.columns("iuf"), 1)))

    def sql(self, f):
        key, name = self.keys(f)[0], self.one_of(f.tame_columns())
        need(key not in ("x", "y"))
        kept = f.frame[(f.frame[name] != 2).to_numpy(bool, na_value=False)]
        rest = f'FROM t WHERE "{name}" <> $skipped'
        if self.chance(0.5):
            text, rows = f'SELECT * {rest} ORDER BY "{key}" NULLS LAST', kept
        else:
            text = f'SELECT "{key}", sum("{name}")::DOUBLE AS x, count(*) AS y {rest} GROUP BY 1 ORDER BY 1'
            groups = kept[name].astype("Float64").groupby(kept[key], dropna=False)
            rows = pd.DataFrame({"x": groups.sum(), "y": groups.size().astype("Int64")}).reset_index()
        return self.add_table(f"xp.sql({text!r}, t={f}, skipped=2)", rows.sort_values(key, kind="stable"))

    def save_table(self, f):
        return self.add_table(
            f"saved({f}, '{self.random.choice(['parquet', 'arrow', 'csv', 'jsonl'])}')", f.frame
        )

    def column(self, f):
        name = self.one_of(f.tame_columns())
        column = f.frame[name]
        dtype = "float64" if column.hasnans and column.dtype.kind != "f" else column.dtype.name.lower()
        return self.add(
            f"xp.astype(xp.asarray({f}['{name}']), '{dtype}')", 0, expected=floats(column).astype(dtype)
        )

    def to_matrix(self, f):
        names = f.tame_columns()
        need(names)
        expected = np.column_stack([floats(f.frame[name]) for name in names])
        return self.add(f"xp.astype({f}[{names}].to_matrix(), 'float64')", 0, expected=expected)

    def edges(self, f):
        vertices = self.random.choice([5, 61, 190])
        (texts, columns) = zip(*(self.number(f) for _ in range(3)), strict=True)
        ends = [f"{text}.fill_missing(0).cast('int64') % {vertices}" for text in texts[:2]]
        table = (
            f"{f}.select(source={ends[0]}, target={ends[1]}, w={texts[2]}.fill_missing(1).cast('float64'))"
        )
        cells = [floats(column, 0).astype(int) % vertices for column in columns[:2]]
        expected = scipy.sparse.coo_array((floats(columns[2], 1), cells), (vertices, vertices)).toarray()
        source = f"xp.sparse.from_edges({table}, weight='w', vertices={vertices})"
        return self.add(source, 0, expected=expected, trait="sparse")

    def moments(self, f):
        key, (text, column) = self.keys(f)[0], self.number(f)
        function = self.random.choice(["mean", "var", "median"])
        expected = column.astype("Float64").groupby(f.frame[key], dropna=False).agg(function)
        source = f"xp.asarray({f}.group_by('{key}').agg(m={text}.{function}())['m'])"
        rounding = 1e3 * np.max(np.abs(floats(column, 0)), initial=1) ** (2 if function == "var" else 1)
        return self.add(source, 0, rounding, reduces=True, expected=floats(expected), trait="aggregate")
