"""Inputs for each fuzz target to start from: files that other libraries write, and texts of the tests."""

import ast
import gzip
import io
import json
import re
import struct
import subprocess
import tempfile
import warnings
from pathlib import Path

import netCDF4
import numcodecs
import numpy as np
import pyarrow as pa
import safetensors.numpy
import zarr

ROOT = Path(__file__).resolve().parents[2]
GRID = np.arange(12.0).reshape(3, 4)


def joined(*parts):
    return b"\n--next--\n".join(
        part.encode(errors="replace") if isinstance(part, str) else part for part in parts
    )


def strings_in(pattern):
    for path in sorted(ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def cases():
    for path in sorted(ROOT.glob("tests/cases/*.test")):
        yield from re.findall(r"^case .*?\n(.*?)^---- ", path.read_text(), re.DOTALL | re.MULTILINE)


def daphne():
    yield joined('import "other.daphne" as "o"; print(o.f($n));', "def f(x: si64) -> si64 { return x + 1; }")
    yield from (path.read_text() for path in sorted(ROOT.glob("examples/*.daphne")))
    yield from cases()


def daphne_sql():
    for case in cases():
        yield from (re.sub(r"\\(.)", r"\1", query) for query in re.findall(r'sql\("(.*)"\)', case))


def physl():
    return (text for text in strings_in("tests/physl/test_physl_*.py") if "(" in text)


def rules():
    program = "define(a, 1) define(f, x, __arg(y, 1), x) define(g, x, x) f(a * (a * 2) + f(-a) - a, 1)"
    script = "a = [1, 2]; for (i in 1:3) { a[0, 0] = sum(a * (a * 2) + -a - a); } print(a);"
    return (
        joined(text, program, script) for text in strings_in("tests/physl/test_rules.py") if " : " in text
    )


def ir():
    for path in sorted(ROOT.glob("tests/lit/*.mlir")):
        yield from (re.sub(r"//.*\n?", "", text) for text in path.read_text().split("// -----"))
    for stage in ["anchor", "fuse", "tile"]:
        command = ["tempe", "explain", "--after", stage, "/dev/stdin"]
        script = "X = rand(5000, 4, 0.0, 1.0, 1, 1); print(sum(t(X) @ exp(X @ [1.0, 2.0, 3.0, 4.0])));"
        yield from subprocess.check_output(command, input=script, text=True).split("// -----")


def openscop():
    with tempfile.NamedTemporaryFile() as empty:
        own = subprocess.check_output(["tempe-replay", "--target=openscop", empty.name], text=True)
    yield own[: own.rindex(empty.name)]


def model():
    texts = [text for text in strings_in("tests/throughput/*.py") if "datatypes:" in text]
    return [*texts, texts[0].replace("host", "&h host", 1).replace("device: host", "device: *h")]


def small_files():
    yield "c" + json.dumps({"numberOfThreads": 2, "use_cuda": False, "daphnedsl_import_paths": {"a": ["b"]}})
    yield "c" + json.dumps({"minimumTaskSize": 1, "sparsity_threshold": 0.5, "taskPartitioningScheme": "GSS"})
    yield "l" + json.dumps([{"kernelFuncName": "f", "libPath": "f.so"}])
    yield "k" + "object code" * 3


def strings():
    yield from ["an=-1.5e3", 'an="a\\n"', "an=data/x.csv", "b1.5 GiB", "b512m", "s-1e5", "strue", "s0x1F"]
    for date in ["2024-01-31T10:00:00.5+01:00", "31.01.2024 9:30 PM", "January 31, 2024", "31-Jan-24"]:
        yield joined("d" + date, "%Y-%m-%dT%H:%M:%S.%f%z")
    yield joined("dMon 31 Jan 24 09 PM", "%a %d %b %y %I %p")
    yield from [joined("e...ij,jk->...ik", "42"), joined("eii", "2"), joined("ea, b ,->ba", "110")]
    yield from [joined("f=2024-01-31", "=%41"), joined("f=12", "=__HIVE_DEFAULT_PARTITION__")]
    for number, kind in [
        ("1e3", "int8"),
        ("-12,5", "float32"),
        ("18446744073709551615", "uint64"),
        ("NA", "bool"),
    ]:
        yield joined("n" + number, kind)
    for calendar in ["standard", "noleap", "360_day", "julian", "proleptic_gregorian"]:
        yield joined("tdays since 1500-1-1", "seconds since 1900-01-01 00:00:00.5 +01:30", calendar)


TABLES = [
    'a,b,c,d\n1,2.5,"x ""y""\nz",2024-01-31\n-7,,é,2024-02-01\n',
    "a;b;c\r\n1,5;31.01.2024 10:00;true\r\n1.234,5;01.02.2024 11:30:05;NA\r\n",
    "\ufeffsep=|\na|b\n007|2024-01-31T10:00:00.123456789Z\n1e400|'=1\n",
    "a\tb\n" + "1\t0.123456789012345678\n" * 40 + "x\t[1, 2]\n",
]


def packed(text):
    return [gzip.compress(text.encode(), mtime=0), pa.compress(text.encode(), "zstd", asbytes=True)]


def csv_table():
    yield from [*TABLES, *packed(TABLES[0])]
    for kind in ["int32", "float32", "bool", "string", "date", "timestamp_ns", "timestamp_utc"]:
        cell = "31/01/24" if kind[0] in "dt" else "1"
        yield joined(f"a;b\n{cell};-999\n;2,5\n", kind, "%d/%m/%y", "-999", ";,")


def described_csv():
    kinds = ["si8", "str", "f32", "date", "bool", "timestamp"]
    schema = [{"label": kind, "valueType": kind} for kind in kinds]
    rows = '1,"a,b",2.5,2024-01-31,true,2024-01-31 10:00:00\n' * 2
    yield joined(rows, json.dumps({"numRows": 2, "numCols": 6, "schema": schema}))
    yield joined("a,b\nc,d\n", json.dumps({"numRows": 2, "numCols": 2, "valueType": "str"}))


def csv_matrix():
    yield from ["1,2.5\n-3e4,nan\n", 'a;b\r\n1,5;"2"\r\n', "1 2  3\n# note\n4 5 6\n", "0.12345678,7\n" * 40]
    for kind in ["si8", "ui64", "f32", "bool"]:
        yield joined(
            "1,0\n0,1\n", json.dumps({"numRows": 2, "numCols": 2, "valueType": kind, "numNonZeros": 2})
        )


def json_lines():
    text = '{"a": 1, "b": "\\u00e9\\ud83d\\ude00\\n", "c": [1, 2.5], "d": {"e": null}}\n'
    text += '{"a": -2e3, "t": "2024-01-31"}\n'
    yield from [text, *packed(text), '{"a": true, "t": "2024-01-31T10:00:00Z"}\r\n{"a": null}']
    yield from (
        joined('{"a": "31/01/24"}\n{"a": [1]}\n', kind, "%d/%m/%y") for kind in ["date", "list<int8>"]
    )


def libsvm():
    yield from ["+1 1:0.5 7:1e3\n-1 qid:3 2:1.5D2 # note\n", "0\r\n2.5 3:1\r\n", *packed("1 1:2\n")]


def arrow():
    columns = [
        pa.array([1, None, 3], pa.int16()),
        pa.array([True, None, False]),
        pa.array(["a", None, "é"]),
        pa.array(["a", "a longer text than twelve bytes", None], pa.string_view()),
        pa.array(["x", "y", "x"], pa.large_string()).dictionary_encode(),
        pa.array([[1.0], None, [2.0, 3.0]]),
        pa.array([[1, 2]] * 3, pa.list_(pa.int32(), 2)),
        pa.array([1, 2, None], pa.timestamp("s", "UTC")),
        pa.array([1, 2, None], pa.date64()),
        pa.array([1, 2, None], pa.decimal128(9, 2)),
        pa.array(np.ones(3, "float16")),
        pa.nulls(3),
    ]
    for i, column in enumerate(columns):
        table = pa.table({"a": column, "b": [1.0, 2.0, 3.0]})
        for writer in [pa.ipc.new_file, pa.ipc.new_stream]:
            file = io.BytesIO()
            options = pa.ipc.IpcWriteOptions(
                compression=[None, None, "lz4", "zstd"][i % 4 * (writer is pa.ipc.new_file)]
            )
            with writer(file, table.schema, options=options) as out:
                out.write_table(table, max_chunksize=2)
            yield file.getvalue()


def npy():
    for i, x in enumerate([GRID, GRID.T.astype(">i2"), GRID > 3, np.array(1j), np.zeros((0, 2), "f2")]):
        file = io.BytesIO()
        np.lib.format.write_array(file, x, version=(i % 3 + 1, 0))
        yield file.getvalue()


def matrix_market():
    for header, body in [
        ("coordinate real general", "% note\n3 4 2\n1 1 2.5\n3 4 -1D2\n"),
        ("coordinate pattern symmetric", "3 3 2\n2 1\n3 3\n"),
        ("coordinate complex hermitian", "2 2 1\n2 1 1 2\n"),
        ("coordinate integer skew-symmetric", "2 2 1\n2 1 7\n"),
        ("array unsigned-integer general", "2 1\n1\n2\n"),
        ("array real symmetric", "2 2\n1\n2\n3\n"),
    ]:
        yield f"%%MatrixMarket matrix {header}\n{body}"


def dbdf():
    for code in range(10):
        dense, sparse = (
            struct.pack("<BBQQBQQIIBB", 1, kind, 2, 2, code, 0, 0, 2, 2, kind, code) for kind in (1, 2)
        )
        for size in [1, 4, 8]:
            yield dense + b"\1" * 4 * size
            yield sparse + struct.pack("<6Q", 2, 0, 1, 2, 1, 0) + b"\1" * 2 * size


def safetensors_files():
    yield safetensors.numpy.save({"w": GRID, "b": GRID[0] > 1, "h": GRID.astype("f2")}, {"note": "x"})
    yield safetensors.numpy.save({"empty": np.zeros((0, 2), "i1"), "one": np.array(1, "u8")})


def classic(version, start=0, **attributes):
    file = netCDF4.Dataset("x.nc", "w", format=version, memory=1)
    file.setncatts({"title": "x"} | attributes)
    for name, extent in [("time", None), ("y", 1), ("x", 4), ("edge", 2)]:
        file.createDimension(name, extent)
    time = file.createVariable("time", "f8", ["time"])
    time.setncatts({"units": f"days since 200{start}-1-1", "calendar": "noleap", "bounds": "edges"})
    time[:] = [0, 1, 2]
    file.createVariable("edges", "f4", ["time", "edge"])[:] = GRID[:, :2]
    file.createVariable("x", "i4", ["x"])[:] = GRID[0]
    values = file.createVariable("v", "i2", ["time", "y", "x"], fill_value=-1)
    values[:] = GRID[:, None]
    values.setncatts({"scale_factor": 0.5, "add_offset": 1.0, "valid_range": [0, 9], "coordinates": "x"})
    values.setncatts({"missing_value": 3.0, "_Unsigned": "true"})
    return bytes(file.close()).rstrip(b"\0") + bytes(8)


def netcdf():
    yield from map(classic, ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
    yield joined(classic("NETCDF3_CLASSIC"), classic("NETCDF3_CLASSIC", 1))
    domain = {"DOMAIN_number_total": 2, "DOMAIN_size_global": [8, 1], "DOMAIN_size_local": [4, 1]}
    domain |= {"DOMAIN_halo_size_start": [0, 0], "DOMAIN_halo_size_end": [0, 0]}
    yield joined(*(classic("NETCDF3_CLASSIC", **domain, DOMAIN_position_first=[x, 1]) for x in (1, 5)))


def zarr_stores():
    codecs = zarr.codecs
    for version, options in [
        (2, {"compressors": None, "order": "F", "fill_value": np.nan}),
        (2, {"compressors": numcodecs.Zlib(), "filters": [numcodecs.Shuffle(8)]}),
        (2, {"compressors": numcodecs.Blosc(), "dtype": ">i2"}),
        (3, {"compressors": None, "fill_value": -np.inf}),
        (3, {"compressors": [codecs.ZstdCodec(), codecs.Crc32cCodec()], "dtype": "u1"}),
        (3, {"compressors": codecs.GzipCodec(), "filters": codecs.TransposeCodec(order=(1, 0))}),
        (3, {"compressors": None, "chunks": (1, 2), "shards": (2, 2)}),
    ]:
        files = {}
        group = zarr.open_group(files, zarr_format=version)
        for name, values, dims, more in [
            ("x", GRID, ["time", "y"], options),
            ("time", GRID[:, 0], ["time"], {}),
        ]:
            attributes = {"units": "days since 2000-1-1", "scale_factor": 2, "_ARRAY_DIMENSIONS": dims}
            form = {
                "dtype": "f8",
                "chunks": (2, 2) if more else (3,),
                "dimension_names": dims if version == 3 else None,
            }
            group.create_array(name, shape=values.shape, attributes=attributes, **form | more)[...] = values
        yield joined(*(f"{name}\n".encode() + data.to_bytes() for name, data in files.items()))


def store():
    """In the form that the target describes."""
    for path in sorted(ROOT.glob("tests/store/format-1/*.store")):
        pages = [np.frombuffer(path.read_bytes(), "u1").reshape(-1, 4096)]
        marks = list(range(len(pages[0])))
        if (journal := path.with_suffix(".store-journal")).exists():
            pages.append(np.frombuffer(journal.read_bytes(), "u1").reshape(-1, 4096))
            held = {}
            end = int(pages[0][0].view("i8")[11])
            while end > 0:
                _, earlier, count, *entries = pages[1][end - 1].view("i8").tolist()
                held |= {end - 1: 0x80 | end - 1} | {entries[2 * i + 1]: entries[2 * i] for i in range(count)}
                end = earlier
            marks += [0x40 | held.get(slot, 0) for slot in range(len(pages[1]))]
        starts = (page[:160].tobytes().rstrip(b"\0") for page in np.concatenate(pages))
        yield joined(*(bytes([mark]) + start for mark, start in zip(marks, starts, strict=True)))


def seeds(target):
    make = {"safetensors": safetensors_files, "zarr": zarr_stores}.get(target) or globals()[target]
    with warnings.catch_warnings(action="ignore"):
        return [joined(seed) for seed in make()]
