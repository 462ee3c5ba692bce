"""Matrices and frames in DAPHNE's files."""

import json
import struct

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tempe as tp

CODES = ["int8", "int32", "int64", "uint8", "uint32", "uint64", "float32", "float64"]


def header(kind, shape, dtype):
    code = CODES.index(np.dtype(dtype).name)
    return struct.pack("<BBQQBQQIIBB", 1, kind, *shape, code, 0, 0, *shape, kind, code)


def compressed(x):
    indices = np.concatenate([[x.nnz], x.indptr, x.indices]).astype("<u8")
    return header(2, x.shape, x.dtype) + indices.tobytes() + x.data.tobytes()


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("shape", [(3, 5), (0, 2)])
def test_dense_dbdf(tmp_path, dtype, shape):
    x = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    tp.write(tp.asarray(x.T).T, tmp_path / "x.dbdf")
    assert (tmp_path / "x.dbdf").read_bytes() == header(1, shape, dtype) + x.tobytes()
    np.testing.assert_array_equal(tp.read(tmp_path / "x.dbdf"), x, strict=True)


@pytest.mark.parametrize("density", [0, 0.1])
def test_sparse_dbdf(script, tmp_path, density):
    x = scipy.sparse.random_array((40, 30), density=density, format="csr", rng=0)
    (tmp_path / "x.dbdf").write_bytes(compressed(x))
    result = script(
        'X = readMatrix("x.dbdf"); print(typeOf(X)); write(X * 2, "y.dbdf");', "--select-matrix-repr"
    )
    assert result.stdout == "CSRMatrix(40x30, double)\n"
    assert (tmp_path / "y.dbdf").read_bytes() == compressed(x * 2)
    assert json.loads((tmp_path / "y.dbdf.meta").read_text())["numNonZeros"] == x.nnz


def test_a_damaged_dbdf_is_refused(tmp_path):
    path = tmp_path / "x.dbdf"
    for good in (header(1, (2, 2), "f8") + bytes(32), compressed(scipy.sparse.csr_array(np.eye(2)))):
        values = 32 if good[1] == 1 else 16
        damaged = [good[:size] for size in range(len(good))] + [good + b"\0"]
        damaged += [good[:at] + b"\xf0" + good[at + 1 :] for at in range(len(good) - values)]
        for content in damaged:
            path.write_bytes(content)
            with pytest.raises(OSError, match=r"x\.dbdf is not a valid \.dbdf file"):
                tp.read(path)
    path.write_bytes(good)
    (tmp_path / "x.dbdf.meta").write_text('{"numRows": 3, "numCols": 2}')
    with pytest.raises(OSError, match="meta says otherwise"):
        tp.read(path)


def test_frames_and_strings_come_back(script, tmp_path):
    frame = r'{"id": [as.si8(1), as.si8(2)], "a,b": [nan, 0.1], "text": ["NA", "say \"x,\ny\""]}'
    strings = '["007", "", " a ", "1.50"](2, 2)'
    written = script(f'print({frame}); print({strings}); write({frame}, "f.csv"); write({strings}, "s.csv");')
    read = script('print(readFrame("f.csv")); print(readMatrix("s.csv"));')
    assert (read.stdout, read.stderr) == (written.stdout, "")
    assert (tmp_path / "f.csv").read_text().startswith("1,")
    assert json.loads((tmp_path / "f.csv.meta").read_text())["schema"][1] == {
        "label": "a,b",
        "valueType": "f64",
    }


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ({"numRows": 3, "numCols": 2}, "holds 2 rows, but f.csv.meta says 3"),
        ({"numRows": 2, "numCols": 3}, "f.csv"),
        ({"numRows": 2, "numCols": 2, "valueType": "si64"}, "2.5"),
        ({"numRows": 2, "numCols": 2, "schema": [{"label": "a"}]}, "one object for each of the 2 columns"),
        ({"numRows": 2, "numCols": 2, "schema": [{"label": "a"}] * 2}, 'the label "a" twice'),
        ({"numRows": 2, "numCols": 2**40}, "at most"),
    ],
)
def test_a_meta_file_that_does_not_fit(script, tmp_path, meta, message):
    (tmp_path / "f.csv").write_text("1,2.5\n3,4\n")
    (tmp_path / "f.csv.meta").write_text(json.dumps(meta))
    result = script('print(readFrame("f.csv"));')
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("call", "named"),
    [
        ('readFrame("f.foo")', ".parquet"),
        ('write({"a": [1]}, "f")', ".parquet"),
        ('readMatrix("f.foo")', ".mtx"),
        ('write([1], "f")', ".mtx"),
    ],
)
def test_an_unknown_extension(script, tmp_path, call, named):
    (tmp_path / "f.foo").write_text("1,2\n")
    assert named in script(call + ";").stderr.partition("the formats are")[2]


def test_an_edge_list(script, tmp_path):
    (tmp_path / "g.csv").write_text("2,0\n0,3\n")
    (tmp_path / "g.csv.meta").write_text('{"numRows": 3, "numCols": 4, "valueType": "f32", "numNonZeros": 2}')
    result = script('print(readMatrix("g.csv"));', "--select-matrix-repr")
    assert result.stdout == "CSRMatrix(3x4, float)\n0 0 0 1\n0 0 0 0\n1 0 0 0\n"


@pytest.mark.parametrize("name", ["x.mtx", "x.parquet", "x.npy", "x.nc"])
def test_other_formats(script, name):
    variable = ', "x"' if name.endswith(".nc") else ""
    result = script(f'write([1.5, 0.0, 3.0, 4.0](2, 2), "{name}"{variable}); print(readMatrix("{name}"));')
    assert (result.stdout, result.stderr) == ("DenseMatrix(2x2, double)\n1.5 0\n3 4\n", "")


def test_a_tensor_from_file_to_file(script, tmp_path):
    x = np.random.default_rng(0).random((3, 4, 5, 6))
    tp.write(x, tmp_path / "in.nc", variable="x")
    result = script('T = readTensor("in.nc", "x"); write(sum(T[1:, :2, , ] * 2, 1), "out.nc", "total");')
    assert result.stderr == ""
    np.testing.assert_allclose(tp.read(tmp_path / "out.nc", variable="total"), (x[1:, :2] * 2).sum(1))


def test_a_query_over_files_agrees_with_pandas(script, tmp_path):
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"key": rng.integers(0, 50, 20_000), "price": rng.random(20_000)})
    orders["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 20_000), "D")
    customers = pd.DataFrame({"id": rng.permutation(50), "segment": rng.choice(["x", "y", "z"], 50)})
    orders.to_csv(tmp_path / "o.csv", index=False)
    customers.to_csv(tmp_path / "c.csv", index=False)
    result = script("""
registerView("o", readFrame("o.csv")); registerView("c", readFrame("c.csv"));
write(sql("SELECT c.segment AS segment, sum(o.price) AS price FROM o, c
           WHERE o.key = c.id AND o.day >= '2020-02-01' GROUP BY c.segment"), "out.parquet");""")
    assert result.stderr == ""
    joined = orders[orders.day >= "2020-02-01"].merge(customers, left_on="key", right_on="id")
    expected = joined.groupby("segment", as_index=False).price.sum()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected)


@pytest.mark.parametrize(
    "value",
    [
        '["", "a", ""]',
        '["", "", "a", "b"](2, 2)',
        '[" ", "a"]',
        '["sep=;", "b"]',
        '{"a": [nan, 1], "b": ["", "x"]}',
    ],
)
def test_a_first_row_that_looks_like_none_is_read_back(script, value):
    read = "readFrame" if value.startswith("{") else "readMatrix"
    result = script(f'X = {value}; write(X, "x.csv"); print({read}("x.csv"));')
    assert (result.stdout, result.stderr) == (script(f"print({value});").stdout, "")
