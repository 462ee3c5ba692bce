"""Each row of docs/limits.md: the limit is accepted where that is cheap, and what passes it is refused."""

import gzip
import json
import re
import subprocess
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import tempe as tp

PAGE = Path(__file__).parents[2] / "docs/limits.md"
STATED = dict(re.findall(r"^\| (.+) \| (.*\d.*) \|$", PAGE.read_text(), re.MULTILINE))
MIB = 1 << 20


class RefusedError(Exception):
    pass


def number_in(text):
    base, power, unit = re.search(r"([\d,]+)(?:\^(\d+))? ?(MiB|TiB)?", text).groups()
    return int(base.replace(",", "")) ** int(power or 1) * {None: 1, "MiB": MIB, "TiB": MIB * MIB}[unit]


def written(name, content, length=None):
    """Zeros fill it up to `length`, and take no space."""
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.truncate(length)
    return name


def packed(name, start, filler, length, end):
    return written(
        name, gzip.compress(start) + gzip.compress(filler * MIB) * (length // MIB + 1) + gzip.compress(end)
    )


def command(*words):
    done = subprocess.run(["tempe", *words], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr[:1000]
    if done.returncode == 1:
        raise RefusedError(done.stderr)


def daphne(text):
    command("run", written("s.daphne", text))


def physl(text, *flags):
    command("run", *flags, written("s.physl", text))


def repeated(step, start, count):
    return reduce(lambda value, _: step(value), range(count), start)


def nested(count, inside="1", around="()"):
    return around[:-1] * count + inside + around[-1] * count


def views(count):
    base = tp.zeros(12)
    turns = [lambda x: x.reshape(3, 4)[::-1, ::-1], lambda x: x.reshape(2, 6)[::-1, ::-1]]
    return reduce(lambda x, i: turns[i % 2](x), range(count), base), base


def imports(count, are_nested):
    lines = [f'import "m{i}.daphne";' for i in range(count)]
    for i, line in enumerate([*lines[1:], ""]):
        written(f"m{i}.daphne", line if are_nested else "")
    daphne(lines[0] if are_nested else "".join(lines))


def jit_chain(count):
    path = Path(written("chain.py", f"def f(x):\n    return x{' + 1' * count}\n")).resolve()
    names = {}
    exec(compile(path.read_text(), path, "exec"), names)
    return tp.jit(names["f"])(0)


def daphne_sql(expression):
    daphne(f'registerView("v", {{"a": [1]}}); x = sql("SELECT {expression} AS b FROM v;");')


def with_meta(text, length=None):
    written("m.csv.meta", text, length)
    return tp.read_matrix(written("m.csv", "1\n"))


def zarr(text, length=None):
    written("a.zarr/zarr.json", text, length)
    return tp.read("a.zarr")


def npy(length):
    header = "{'descr': '<f8', 'fortran_order': False, 'shape': ()}".ljust(length - 1) + "\n"
    return tp.read(
        written("a.npy", b"\x93NUMPY\2\0" + length.to_bytes(4, "little") + header.encode() + bytes(8))
    )


def safetensors(length):
    header = '{"x": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'.ljust(length)
    return tp.read(written("a.safetensors", length.to_bytes(8, "little") + header.encode() + b"1"))


def aliases(count):
    rows = [
        f"a{i}: &a{i} [{f'*a{i - 1}' if i else 1}, {f'*a{i - 1}' if i else 1}]"
        for i in range(count.bit_length())
    ]
    command("model", written("m.yaml", "\n".join(rows)))


def ir(count, after="input"):
    """A chain of operations, made longer than any graph that is recorded."""
    text = tp.explain(-tp.asarray(np.ones(100_000)), after=after)
    before, result, operation, operand, rest = re.search(
        r"(?s)(.*?)(%\w+)( = tempe.map \S+ )(%\w+)([^\n]*\n)", text
    ).groups()
    names = [operand, *(f"%v{i}" for i in range(count - 1)), result]
    inner = re.sub(r"{.*}", "", rest)  # Without loops, it is no member of a pipeline.
    chain = "".join(
        f"{new}{operation}{old}{rest if new == result else inner}" for old, new in pairwise(names)
    )
    return tp.run_ir(before + chain + text[text.index(rest, len(before)) + len(rest) :], np.ones(100_000))


def ir_blocks(count):
    x = np.ones(count)
    text = tp.explain(-tp.asarray(x), after="tile")
    return tp.run_ir(re.sub(r"tile \[\d+\] block \[\d+\]", "tile [1] block [1]", text), x)


def lone_vector(length):
    return tp.broadcast_to(tp.ones(()), (length,))


# The start of the row, an attempt of a size, the message, and how far under and over the limit to try.
# With None under it, the attempt would be costly, or it fails for another cause.
EXACT, NEAR, PAST = (0, 1), (4, 4), (None, 1)
LIMITS = [
    ("Axes", lambda n: tp.zeros((1,) * n), "at most 32 axes", EXACT),
    ("Elements", lone_vector, r"limit is 2\^56", (0, 16)),
    (
        "Terms of a product",
        lambda n: tp.zeros((2**20, n >> 40)) @ tp.zeros((n >> 40, 2**20)),
        r"2\^56",
        (0, 2**40),
    ),
    ("Slices and reshapes", views, "at most 64 times", NEAR),
    ("Parts of `split`", lambda n: tp.array_split(tp.ones(3), n), "at most 16777216 parts", PAST),
    ("Operands of `einsum`", lambda n: tp.einsum(",".join("a" * n), *[[1.0]] * n), "1 to 64", EXACT),
    ("Factors", lambda n: tp.linalg.multi_dot([tp.ones((1, 1))] * n), "2 to 1024", PAST),
    ("Numbers that LAPACK", lambda n: tp.linalg.svd(tp.zeros((n >> 16, n >> 16))), r"2\^31", PAST),
    ("A size, stride", lambda n: tp.nn.max_pool2d(tp.ones((1, 1, 2, 2)), 1, stride=n), r"2\^30", (1, 0)),
    ("Cells of a pass", lambda n: tp.sparse.from_dense(tp.ones((2, n // 2))), r"2\^38", (None, 2)),
    (
        "Rows of a decision",
        lambda n: tp.algorithms.DecisionTreeRegressor().fit(lone_vector(n)[:, None], lone_vector(n)),
        "from 1 to 268435456",
        PAST,
    ),
    ("Rank of `nmf`", lambda n: tp.algorithms.nmf(np.ones((3, 3)), n), "from 1 to 1048576", PAST),
    ("Bytes of a store", lambda n: tp.store.create("w.store", n // 8), "16 TiB", PAST),
    ("Threads", lambda n: command("run", f"--num-threads={n}", written("s.daphne", "")), "to 1024", EXACT),
    ("Columns of a frame", lambda n: tp.frame(tp.zeros((0, n))), "at most 1048576", PAST),
    ("Columns of a frame", lambda n: tp.read(written("t.csv", "," * (n - 1) + "a")), "at most 1048576", PAST),
    ("Columns of a frame", lambda n: daphne(f"print(ncol(as.frame(fill(1, 0, {n}))));"), "1048576", PAST),
    ("Depth of a formula", lambda n: repeated(lambda e: e + 1, tp.col("a"), n), "200 deep", NEAR),
    (
        "Terms of a formula",
        lambda n: repeated(lambda e: e + e, tp.col("a"), (n // 2).bit_length() - 1 + (n > 10**6)),
        "1000000 terms",
        (0, 10**5),
    ),
    ("Depth of a query", lambda n: tp.sql("SELECT 1" + " + 1" * n), "1000 deep", PAST),
    ("Depth of a query", lambda n: tp.sql("SELECT " + nested(100 * n)), "1000 deep", PAST),
    ("Depth of an expression", lambda n: daphne_sql(nested(n, "a")), "nested 200 deep", NEAR),
    ("Words of an expression", lambda n: daphne_sql("a" + " + a" * (n // 2)), "2000 words", (None, 4)),
    ("Length of a DaphneDSL or", lambda n: daphne("#".ljust(n)), "16.0 MiB", EXACT),
    ("Brackets and statements", lambda n: daphne(f"x = {nested(n)};"), "more than 200 deep", NEAR),
    ("Brackets and statements", lambda n: daphne(nested(n, "", "{}")), "more than 200 deep", NEAR),
    ("Expressions inside", lambda n: physl(nested(n, "1", "block()")), "more than 200 deep", NEAR),
    ("Operations chained in one D", lambda n: daphne(f"print(1{' + 1' * n});"), "than 2000", NEAR),
    ("Operations chained in one P", lambda n: physl(f"cout(1{' - 1 + 1' * (n // 2)})"), "than 2000", NEAR),
    ("Operators or", jit_chain, "nested too deeply", (50, 800)),
    (
        "Calls inside",
        lambda n: daphne(f"def f(n) {{ if (n < 1) return 0; return f(n - 1) + 1; }} print(f({n}));"),
        "5000 deep",
        (4, 100),
    ),
    ("Imports, counted", lambda n: imports(n, False), "more than 2000 imports", EXACT),
    ("Imports inside", lambda n: imports(n, True), "more than 64 deep", NEAR),
    (
        "Length of a DaphneDSL string",
        lambda n: daphne(f's = "a"; for (i in 1:{n.bit_length()}) s = s + s; print(s);'),
        "256.0 MiB",
        PAST,
    ),
    ("Cells, or empty rows", lambda n: daphne(f"print(fill(1, {n}, 1));"), r"2\^36", PAST),
    ("Cells, or empty rows", lambda n: daphne(f"print(fill(1, {n}, 0));"), r"2\^36", PAST),
    ("Length of a PhySL string", lambda n: physl(f"cout(constant(1, list({n}, 0)))"), "256.0 MiB", PAST),
    ("Items of a PhySL", lambda n: physl(f"cout(range({n}))"), "at most 16777216 items", PAST),
    (
        "PhySL lists inside",
        lambda n: physl(f"define(x, 1) for_each(lambda(i, store(x, list(x))), range({n}))"),
        "200 deep",
        NEAR,
    ),
    (
        "Operations that transformation",
        lambda n: physl(nested(n.bit_length(), "1", "f()"), "--transform", written("r", "f(_1) : g(_1, _1)")),
        "than 1000000",
        PAST,
    ),
    ("Length of IR", lambda n: command("run", written("p.mlir", "", n)), "16.0 MiB", PAST),
    (
        "Brackets inside each other, in IR",
        lambda n: command("run", written("p.mlir", nested(n))),
        "64 deep",
        PAST,
    ),
    ("Operations of IR", ir, "5000 operations", PAST),
    ("Operations chained within", lambda n: ir(n, "fuse"), "more than 1000", (None, 4)),
    ("Blocks of a pipeline", ir_blocks, "more than 65536 blocks", EXACT),
    ("Length of a row of CSV", lambda n: tp.read(packed("t.csv.gz", b"", b"a", n, b"\n")), "256", PAST),
    (
        "Empty rows",
        lambda n: tp.read(packed("t.csv.gz", b"a,b\n" + b"1,2\n" * 9, b",\n", n // 2, b"1,2\n")),
        "256 MiB",
        PAST,
    ),
    (
        "Rows above the data",
        lambda n: tp.read_matrix(written("m.csv", ",\n" * n + "a,b\n1,2\n")),
        "1000",
        NEAR,
    ),
    (
        "Length of a JSON line",
        lambda n: tp.read(packed("t.jsonl.gz", b"{", b" ", n, b"}\n")),
        "256.0 MiB",
        PAST,
    ),
    (
        "Keys of JSON",
        lambda n: tp.read(written("t.jsonl", json.dumps(dict.fromkeys(range(n), 1)))),
        "10000 keys",
        EXACT,
    ),
    ("Length of a `.meta`", lambda n: with_meta("{}", n), "64.0 MiB", PAST),
    (
        "Depth of a `.meta`",
        lambda n: with_meta(f'{{"numRows": 1, "numCols": 1, "x": {nested(n, "1", "[]")}}}'),
        "16 deep",
        NEAR,
    ),
    ("Length of a `.npy`", npy, "1.0 MiB", EXACT),
    ("Length of a `.safetensors`", safetensors, "16.0 MiB", EXACT),
    ("Length of a file of Zarr", lambda n: zarr("{}", n), "64 MiB", PAST),
    ("Depth of Zarr", lambda n: zarr(nested(n, "1", "[]")), "64 deep", PAST),
    ("Length of a throughput", lambda n: command("model", written("m.yaml", "", n)), "8.0 MiB", PAST),
    (
        "Depth of a throughput",
        lambda n: command("model", written("m.yaml", nested(n, "1", "[]"))),
        "64",
        PAST,
    ),
    ("Entries of a throughput", aliases, "4000000", PAST),
    ("Length of a catalog", lambda n: tp.load_extension(written("k.json", "", n)), "16.0 MiB", PAST),
]
# These need a cluster, and are tried in tests/cluster/test_federated.py.
ELSEWHERE = ["Operations and parts", "Span of federated"]


def row_of(start):
    (row,) = (row for row in STATED if row.startswith(start))
    return row


def test_a_loop_past_its_limit_runs_round_by_round(tmp_path):
    limit = number_in(re.search(r"more than ([\d,]+) statements", PAGE.read_text())[1])
    body = "if (s < i) s = s + 2; " * (limit + 1)
    path = written(tmp_path / "s.daphne", f"s = 0; for (i in 1:2000) {{ {body} }} print(s);")
    assert f"more than {limit} statements" in subprocess.check_output(["tempe", "explain", path], text=True)


def test_every_stated_limit_is_tried():
    assert {row_of(start) for start in [*(limit[0] for limit in LIMITS), *ELSEWHERE]} == STATED.keys()


@pytest.mark.parametrize(
    ("start", "attempt", "message", "margins"), LIMITS, ids=[f"{i} {row[0]}" for i, row in enumerate(LIMITS)]
)
def test_limit(start, attempt, message, margins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit = number_in(STATED[row_of(start)])
    under, over = margins
    if under is not None:
        attempt(limit - under)
    tp.reset_peak_memory()
    with pytest.raises((ValueError, OSError, MemoryError, SyntaxError, RefusedError), match=message):
        attempt(limit + over)
    now, peak = tp.memory_use()
    assert peak - now < MIB
