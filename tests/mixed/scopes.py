"""The functions that mixed programs call: NumPy's and SciPy's for the reference, and Tempe's."""

import functools
import itertools
import linecache
import random

import numpy as np
import pyarrow.ipc
import pyarrow.parquet
import scipy.io
import scipy.sparse
from input_files import Files
from tables import random_table

import programs
import tempe as tp


def sparse_cells(seed, shape, dtype, density, layout):
    """Some rows are empty, and one may be full."""
    rng = np.random.default_rng(seed)
    chances = density * rng.choice([0, 1, 1, 1, 2], (shape[0], 1))
    chances[: seed % 2] *= 100
    return (rng.integers(-2, 3, shape) * (rng.random(shape) < chances)).astype(dtype)


def assigned(base, view, symbol, value):
    exec(f"view[...] {symbol} value")
    return base


def reference_scope():
    def looped(function, passed, a, b):
        a = a.copy()
        function(a, b)
        return a

    return programs.namespace(programs.Wide()) | {
        "np": np,
        "assigned": assigned,
        "sparse_data": sparse_cells,
        "from_dense": np.asarray,
        "to_dense": np.asarray,
        "saved": lambda x, suffix: x,
        "looped": looped,
        "either": lambda loop, whole_form: whole_form,
    }


def read_back(frame, path):
    tp.write(frame, path)
    is_text = path.suffix not in (".parquet", ".arrow")
    return tp.read(path, types=frame.schema)[frame.columns] if is_text else tp.read(path)


class Scopes:
    """Makes the scope for each run of one program. The runs share its inputs, and its files in `folder`."""

    def __init__(self, program, folder):
        self.program, self.folder, self.numbers = program, folder, itertools.count()
        self.data, self.sparse, self.table = map(functools.cache, (programs.data, self.sparse, self.table))
        self.files, self.functions = Files(folder), {"np": np}
        if program.functions:
            path = folder / "functions.py"
            path.write_text("".join(program.functions))
            linecache.checkcache()  # Forgets those of earlier programs.
            exec(compile(path.read_text(), path, "exec"), self.functions)
        self.jit = functools.cache(tp.jit)

    def new_path(self, suffix):
        return self.folder / f"saved{next(self.numbers)}.{suffix}"

    def sparse(self, *arguments):
        """A function that gives the matrix, as `table` gives one for a frame."""
        matrix = scipy.sparse.coo_array(sparse_cells(*arguments)).asformat(arguments[-1])
        if not self.program.reads_files or 0 in matrix.shape:
            return lambda: tp.asarray(matrix)
        path = self.new_path("mtx")
        scipy.io.mmwrite(path, matrix)
        return lambda: tp.astype(tp.read(path), matrix.dtype)

    def table(self, *arguments):
        table = random_table(*arguments)
        if not self.program.reads_files:
            return lambda: tp.frame(table)
        path = self.new_path(random.Random(arguments[0]).choice(["parquet", "arrow", "csv"]))
        if path.suffix == ".csv":
            frame = read_back(tp.frame(table), path)
            return lambda: tp.read(path, types=frame.schema)
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(table, path, row_group_size=len(table) // 3 + 1)
        else:
            with pyarrow.ipc.new_file(path, table.schema) as file:
                file.write_table(table, len(table) // 3 + 1)
        return lambda: tp.read(path)

    def saved(self, x, suffix):
        if isinstance(x, tp.Frame):
            return read_back(x, self.new_path(suffix))
        path = self.new_path(suffix)
        tp.write(x, path)
        return tp.read(path)

    def looped(self, function, passed, a, b):
        a, b = (np.array(a), np.asarray(b)) if passed == "numpy" else (a.copy(), b)
        self.jit(function)(a, b)
        return tp.asarray(a)

    def in_memory(self, *arguments):
        return tp.asarray(self.data(*arguments), copy=not self.program.borrows)

    def new(self):
        return {
            **programs.namespace(tp),
            **self.functions,
            "col": tp.col,
            "assigned": assigned,
            "data": self.files if self.program.reads_files else self.in_memory,
            "sparse_data": lambda *arguments: self.sparse(*arguments)(),
            "table": lambda *arguments: self.table(*arguments)(),
            "from_dense": tp.sparse.from_dense,
            "to_dense": tp.sparse.to_dense,
            "saved": self.saved,
            "looped": self.looped,
            "either": lambda loop, whole_form: loop if tp.config().fuse else whole_form,
        }
