"""Writes docs/builtins.md.

The names and parameters come from DaphneDSL's own table. What each does is said here, and a built-in that is
missing here is an error.
"""

import argparse
from pathlib import Path

from tempe import _core

PAGE = Path(__file__).resolve().parent.parent / "docs" / "builtins.md"
HEAD = """# DaphneDSL's built-ins

`tools/builtin_reference.py` writes this page from the table of built-ins. Arguments may go by the names
shown, and brackets mark those that may be left out. A star marks what DAPHNE lacks.
[DaphneDSL](daphnedsl.md) has the operators.
"""
ADDED = """paramserv readExamples storeCommit storeCreate storeOpen storePull storePush storeTrain
asFormat binCount formatOf isFederated isSparse nonZeros onDevice readTensor searchSorted shape"""

GROUPS = {
    "Make": {
        "fill": "A matrix of one number or string",
        "seq": "A column that counts by `inc`, or by 1, and includes `to`",
        "diagMatrix": "A square matrix with a column on its diagonal",
        "rand": "Uniform values in the type of `min`, with exactly that share of non-zeros. Below "
        "0.25 the matrix is sparse. The seed -1 differs each time",
        "sample": "A column of `size` values from 0 up to `range`",
    },
    "Describe": {
        "nrow ncol ncell": "A size, of a matrix or a frame",
        "shape": "A column of the extents of a matrix or a tensor",
        "typeOf": "The header that `print` shows, or a scalar's C++ type",
        "sparsity": "The share of cells that are not zero",
        "isSparse": "Whether a matrix is held as a sparse one",
        "isFederated": "Whether the rows of a matrix stay at their [sites](federated.md)",
        "isSymmetric": "Whether a square matrix equals its transpose",
    },
    "Cell by cell": {
        "minus abs sign floor ceil isNan": "In the type of `arg`",
        "round": "Halves go away from 0",
        "sqrt exp ln sin cos tan asin acos atan sinh cosh tanh": "Integers give `f64`",
        "pow mod": "`lhs ^ rhs` and `lhs % rhs`",
        "log": "`log(8, 2)` is 3",
        "min max": "Of two operands. `aggMin` and `aggMax` reduce one",
        "outerAdd outerSub outerMul outerDiv outerPow outerMod outerLog outerMin outerMax outerAnd outerOr "
        "outerXor outerConcat outerEq outerNeq outerLt outerLe outerGt outerGe": "Of each cell of a column "
        "with each cell of a row",
        "concat": "Joins strings. Numbers become strings first",
        "lower upper": "Change the letters A to Z",
        "map": "Calls a function of the script on each cell. One with no branch, loop, string or call of "
        "another such function runs on all cells at once, fused. Others are [compiled](loops.md) from 20,000 "
        "cells on",
    },
    "Aggregate": {
        "sum mean": "**Axis 0 gives a value for each row**, and 1 for each column. Tensors follow NumPy",
        "aggMin aggMax": "They skip NaN, and give an infinity if nothing else is there",
        "var stddev": "They divide by n",
        "idxMin idxMax": "The position of the first extreme. They skip NaN",
        "rowSums rowMeans rowMins rowMaxs": "The same with axis 0, as DAPHNE spelt it in 2021",
        "colSums colMeans colMins colMaxs": "The same with axis 1",
        "cumSum cumProd cumMin cumMax": "Down each column",
    },
    "Rearrange": {
        "t transpose": "Rows become columns",
        "reshape": "Row by row. Further extents make a tensor",
        "reverse": "The last row comes first",
        "cbind rbind": "Join two matrices or two frames, side by side or one under the other",
        "order": "Takes n columns, then n directions, then `returnIndexes`. It sorts the rows of a matrix "
        "or a frame, is stable, and counts NaN in a matrix as the greatest value",
        "diagVector": "The diagonal, as a column",
        "lowerTri upperTri": "A triangle, with or without the diagonal, of the values or of ones",
    },
    "Algebra": {
        "solve": "The x of `A @ x == b`",
        "eigen": "`values, vectors` of a symmetric matrix, ascending",
        "syrk": "`t(arg) @ arg`",
        "gemv": "`t(A) @ x`",
    },
    "Networks": {
        "conv2d": "`result, height, width`. A row holds one image or one filter, channel by channel: see "
        "[Networks](networks.md#daphnedsl)",
        "max_pool2d avg_pool2d": "`result, height, width`",
        "batch_norm2d": "With the given mean and variance of each channel",
        "biasAdd": "Adds one value to each channel",
        "affine": "`inputData @ weightData + biasData`",
        "relu": "`max(inputData, 0)`",
        "softmax": "Of each row",
        "conv2d_backward_data conv2d_backward_filter max_pool2d_backward avg_pool2d_backward": "The gradient "
        "for the images or the filter, from `dOut` for the result",
        "batch_norm2d_backward": "`dX, dGamma, dBeta` in training. `invVar` is `1 / sqrt(variance + eps)`",
    },
    "Prepare": {
        "replace": "The pattern may be NaN",
        "ctable": "Counts each pair of codes from two columns, times `weight`",
        "oneHot": "For each column, the row `info` has -1 to keep it, 0 to drop it, or the number of "
        "its codes. Strings are numbered by first appearance",
        "recode": "`codes, values` of a column, with the values ascending or in order of first appearance",
        "bin": "The number of each value's bin, among bins of equal width",
        "quantize": "To `ui8`, in 256 steps over a range that is widened to hold 0",
        "searchSorted": "For each value, how many cells of an ascending column lie below it, or with "
        "`right` up to it",
        "nonZeros": "The row and the column of each cell that is not 0, as two columns, row by row",
        "binCount": "A column of the number, or the weight, of each code 0, 1, 2, ...",
    },
    "Frames": {
        "createFrame": "Takes columns, and then as many labels or none",
        "setColLabels": "Takes a label for each column",
        "setColLabelsPrefix": "`x` and `old.x` become `prefix.x`",
        "registerView": "Names a frame for `sql`",
        "sql": "A [query](daphnedsl.md#sql) over the views",
        "cartesian innerJoin": "By left row, then by right row. They share no label. `numRowRes` is ignored",
        "semiJoin": "`keys, positions` of the left rows that have a partner",
        "groupJoin": "`sums, positions`: for each left key that has partners, the sum of their `rhsAgg`, and "
        "its first row",
        "groupSum": "Takes one or more keys, and then the column to sum as `SUM(x)`. Keys come out sorted",
    },
    "Lists": {
        "createList": "Of matrices",
        "length": "A size",
        "append": "The longer list",
        "remove": "`rest, element`",
    },
    "Files": {
        "readMatrix": "From any of the [formats](files.md)",
        "readTensor": "Likewise with any number of axes, and by the name of a [NetCDF variable](netcdf.md)",
        "readFrame": "From a CSV file with a `.meta` file, or any table or pattern that `tp.read` takes",
        "write writeMatrix writeFrame": "CSV gets no header. CSV and `.dbdf` get a `.meta` file",
    },
    "Stores": {
        "storeCreate": "A new [store](store.md), open to write",
        "storeOpen": 'With no mode it reads, and becomes the writer at its first change. Or `"r"` or `"r+"`',
        "storePull": "The rows of a column of dimensions",
        "storePush": "Adds to those rows, or assigns them",
        "storeCommit": "Makes the changes durable. Those that a script never commits are dropped",
        "storeTrain": "A column with each epoch's mean loss. A `batch` of 0 is all examples",
        "readExamples": "`X, y` from a libsvm file, or any table of examples",
        "paramserv": "The model, after [training by two functions](store.md#the-parameter-server)",
    },
    "Effects": {
        "print": "Floats show six digits",
        "stop": "Ends the script with an error",
        "now": "Nanoseconds since 1970, after computing what is pending",
        "startProfiling stopProfiling": "Compute what is pending, and measure nothing",
    },
    "Hints": {
        "asFormat": 'The same matrix, held as "dense", as "sparse" or by a data type of an extension',
        "formatOf": "The name of that format",
        "onDevice": "Computes the value now, on that device",
    },
}


def signature(parameters: str) -> str:
    names = (part.split("|")[0].split("(")[0].strip("?") for part in parameters.split(", "))
    optional = (part.endswith("?") for part in parameters.split(", "))
    return ", ".join(f"[{name}]" if may else name for name, may in zip(names, optional, strict=True))


def page() -> str:
    table = {name: signature(text) for name, text in _core.Script.builtins().items() if name.isidentifier()}
    lines = []
    for title, rows in GROUPS.items():
        lines += [f"\n## {title}\n", "| Call | Result |", "|---|---|"]
        for names, description in rows.items():
            forms: dict[str, list[str]] = {}
            for name in names.split():
                forms.setdefault(table.pop(name), []).append(name)
            calls = [
                f"`{' '.join(same)}({form})`" + ("\\*" if same[0] in ADDED.split() else "")
                for form, same in forms.items()
            ]
            lines.append(f"| {', '.join(calls)} | {description} |")
    if table:
        raise KeyError(f"describe {', '.join(table)} in {__file__}")
    return HEAD + "".join(line + "\n" for line in lines)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(page())
