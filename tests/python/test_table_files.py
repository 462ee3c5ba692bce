"""Table files: round trips, other libraries' files, several files, and bad input."""

import datetime as dt
import decimal
import gzip
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import ipc
from support import run_python
from tables import assert_same, random_table, sales

import tempe as tp
from tempe import col

GUESSED = ["int64", "bool", "float64", "string", "date", "timestamp", "timestamp_ns", "timestamp_utc"]


@pytest.mark.parametrize(("seed", "rows"), list(enumerate([0, 1, 2, 9, 64, 2049, 70_001])))
@pytest.mark.parametrize("extension", ["parquet", "arrow", "csv", "tsv.gz", "jsonl", "jsonl.zst"])
def test_round_trip(tmp_path, extension, seed, rows):
    is_text = extension not in ("parquet", "arrow")
    table = random_table(seed, rows, GUESSED if is_text else None)
    path = tmp_path / f"it's [a] *.{extension}"
    tp.write(tp.frame(table), path)
    back = tp.read(path, types={kind: kind for kind in GUESSED} if is_text and rows < 10 else None)
    assert back.schema == {kind: kind for kind in table.column_names}
    # With no rows, JSON lines has nothing to order the columns by.
    assert_same(back if rows else back[table.column_names], table)


def test_other_libraries_read_our_files(tmp_path):
    table = random_table(1, 70_001)
    for extension in ("parquet", "arrow"):
        tp.write(tp.frame(table), tmp_path / f"t.{extension}")
    assert_same(tp.frame(table), pq.read_table(tmp_path / "t.parquet"))
    assert_same(tp.frame(table), ipc.open_file(tmp_path / "t.arrow").read_all())
    assert_same(tp.frame(table), pl.read_ipc(tmp_path / "t.arrow"))


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_arrow_files_of_other_libraries(tmp_path, compression):
    table = random_table(2, 70_001)
    table = table.append_column("coded", table["string"].dictionary_encode())
    for name, new in (("file.feather", ipc.new_file), ("stream.arrows", ipc.new_stream)):
        with new(
            tmp_path / name, table.schema, options=ipc.IpcWriteOptions(compression=compression)
        ) as writer:
            writer.write_table(table, 67_003)
    pl.DataFrame(table).write_ipc(tmp_path / "polars.arrow", compression=compression or "uncompressed")
    for path in tmp_path.iterdir():
        assert_same(tp.read(path), table)


def test_damaged_arrow_files_are_refused(tmp_path):
    path = tmp_path / "t.arrow"
    pl.DataFrame(random_table(3, 9, ["string", "list<float64>", "bool", "date"])).write_ipc(path)
    whole = path.read_bytes()
    rng = np.random.default_rng(4)
    refused = 0
    for place in rng.integers(len(whole), size=60):
        path.write_bytes(whole[:place] + bytes([rng.choice([1, 127, 255])] * 4) + whole[place + 4 :])
        try:
            tp.read(path).to_arrow().validate(full=True)
        except (OSError, TypeError, ValueError) as error:
            assert not isinstance(error, pa.ArrowInvalid)
            refused += 1
    assert refused > 10
    path.write_bytes(whole[:-20])
    with pytest.raises(OSError, match="cut off"):
        tp.read(path)


def test_json_lines_as_people_save_them(tmp_path):
    rows = [
        {"é": "\n😀\\", "n": 2**63 - 1, "id": 10**25, "o": {"a": ["}"]}, "l": [1, 2.5]},
        {"n": None, "é": "", "d": "2020-01-02"},
    ]
    path = tmp_path / "t.jsonl.gz"
    path.write_bytes(gzip.compress(("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))).encode()))
    assert tp.read(path).to_dict() == {
        "é": ["\n😀\\", ""],
        "n": [2**63 - 1, None],
        "id": [str(10**25), None],
        "o": ['{"a": ["}"]}', None],
        "l": [[1.0, 2.5], None],
        "d": [None, dt.date(2020, 1, 2)],
    }


def long_file(path, last):
    """More rows than a type is guessed from."""
    if path.suffix == ".csv":
        path.write_text("k,v\n" + "1,2\n" * 600_000 + f"1,{last}\n")
    else:
        path.write_text('{"k": 1, "v": 2}\n' * 100_000 + f'{{"k": 1, "v": {last}}}\n')
    return path


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_a_late_value_widens_its_column(tmp_path, extension):
    path = long_file(tmp_path / f"t.{extension}", 0.5)
    total = 2 * len(tp.read(path)) - 1.5
    assert tp.read(path).head(1).rows() == [(1, 2)]
    assert tp.read(path)["v"][-1] == 0.5
    assert tp.sql("SELECT k, sum(v) FROM t GROUP BY k", t=tp.read(path)).rows() == [(1, total)]
    assert tp.read(path).with_columns(w=col("v") * 1).group_by("k").agg({"w": "sum"}).rows() == [(1, total)]
    assert tp.read([path, path]).filter(col("v") < 1).rows() == [(1, 0.5)] * 2
    assert tp.read(path).describe().rows()[1][:2] == ("v", "float64")
    tp.write(tp.read(path).filter(col("k") == 1), tmp_path / "out.arrow")
    assert tp.read(tmp_path / "out.arrow")["v"].sum() == total
    with pytest.raises(TypeError, match=r"line \d00,?00\d"):
        tp.sql("SELECT sum(v) FROM t", t=tp.read(long_file(path, '"many"'))).compute()


@pytest.mark.parametrize(
    ("last", "message"),
    [('2, "z": 1', 'key "z"'), ("2, ", "expected"), ("2x", "no number"), ('2, "v": 3', "twice")],
)
def test_bad_json_names_its_line(tmp_path, last, message):
    f = tp.read(long_file(tmp_path / "t.jsonl", last))
    assert len(f.head().compute()) == 5
    with pytest.raises(OSError, match=f"line 100001: .*{message}"):
        f.compute()


def test_files_are_matched_by_name_and_widened(tmp_path):
    (tmp_path / "a.csv").write_text("x,code\n1,1.50\n")
    (tmp_path / "b.csv").write_text("code,x\nB7,2.5\n")
    assert tp.read(tmp_path / "*.csv").rows() == [(1.0, "1.50"), (2.5, "B7")]
    (tmp_path / "c.csv").write_text("x\n3\n")
    with pytest.raises(OSError, match=r'"code", which .*c.csv lacks'):
        tp.read(tmp_path)
    for name, value in (("a", 1), ("b", 2.5)):
        pq.write_table(pa.table({"x": [value]}), tmp_path / f"{name}.parquet")
    assert tp.read([tmp_path / "b.parquet", tmp_path / "a.parquet"]).rows() == [(2.5,), (1.0,)]
    assert tp.read(tmp_path / "*.parquet").rows() == [(1.0,), (2.5,)]


def test_no_file_rounds_or_retypes_another(tmp_path):
    for name, text in (
        ("a", "id,d\n9007199254740993,2020-01-02\n"),
        ("b", "id,d\n"),
        ("c", "id,d\n1,\n,\n2,\n"),
    ):
        (tmp_path / f"{name}.csv").write_text(text)
    assert tp.read(tmp_path).rows()[0] == (2**53 + 1, dt.date(2020, 1, 2))
    (tmp_path / "d.csv").write_text("id,d\n0.5,\n")
    ids = tp.read(tmp_path)["id"].to_list()
    assert (ids[0], ids[-1]) == (str(2**53 + 1), "0.5")


def test_more_files_than_may_be_open(tmp_path):
    for i in range(400):
        (tmp_path / f"{i:03}.csv").write_text(f"n\n{i}\n")
    run_python(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        assert tp.read({str(tmp_path)!r})["n"].to_list() == list(range(400))
    """)


@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow"])
def test_partitioned_folders(tmp_path, extension):
    root = tmp_path / "run=1" / "sales"
    for value, folder in enumerate(
        ["year=2020/zip=007", "year=2021/zip=a%2Fb", "year=__HIVE_DEFAULT_PARTITION__/zip=1"]
    ):
        (root / folder).mkdir(parents=True)
        tp.write({"v": [value]}, root / folder / f"part.{extension}")
    (root / "_SUCCESS").touch()
    expected = [(0, 2020, "007"), (1, 2021, "a/b"), (2, None, "1")]
    assert tp.read(root).rows() == tp.read(root / "*" / "*" / f"*.{extension}").rows() == expected
    assert tp.read(root).filter(col("year") == 2021, col("v") >= 0).rows() == expected[1:2]
    assert tp.read(root).filter(col("year") == 1999).rows() == []


def test_a_filter_spares_other_partitions(tmp_path):
    for year in (1, 2):
        (tmp_path / f"year={year}").mkdir()
        long_file(tmp_path / f"year={year}" / "t.csv", "2" if year == 1 else "2,ragged,row")
    assert len(tp.read(tmp_path).filter(col("year") == 1)) == 600_001


@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow", "jsonl"])
def test_writing_onto_the_file_that_is_read(tmp_path, extension):
    data, path = sales(5, 30_000, 99), tmp_path / f"t.{extension}"
    tp.write(data, path)
    before = tp.read(path)
    tp.write(before.filter(col("k") > 9), path)
    assert_same(tp.read(path), pl.DataFrame(data).filter(pl.col("k") > 9))
    if extension == "parquet":
        with pytest.raises(OSError, match="has changed"):
            before.compute()
    else:
        assert len(before) == 30_000
    with pytest.raises(ValueError, match="convert"):
        tp.write(tp.read(path).cast({"s": int}), path)
    assert [entry.name for entry in tmp_path.iterdir()] == [path.name]


def test_parquet_row_groups_keep_their_order(tmp_path):
    theirs = pl.DataFrame(sales(6, 50_000, 99))
    pq.write_table(theirs.to_arrow(), tmp_path / "t.parquet", row_group_size=3001)
    f = tp.read(tmp_path / "t.parquet", types={"k": float})
    assert_same(f.filter(col("n") > 40), theirs.filter(pl.col("n") > 40))
    assert_same(f[3000:3005], theirs[3000:3005])
    assert f.schema["k"] == "float64"


def test_a_long_decimal_in_parquet_can_be_read_as_text(tmp_path):
    digits = "12345678901234567890123"
    pq.write_table(pa.table({"id": [decimal.Decimal(digits)]}), tmp_path / "t.parquet")
    assert tp.read(tmp_path / "t.parquet", types={"id": str}).rows() == [(digits,)]


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_the_unpacked_size_of_an_arrow_buffer_is_not_trusted(tmp_path, codec):
    path, rows = tmp_path / "t.arrow", 1_000_003
    table = pa.table({"x": np.zeros(rows)})
    with ipc.new_file(path, table.schema, options=ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(table)
    assert len(tp.read(path).compute()) == rows
    path.write_bytes(path.read_bytes().replace(np.int64(8 * rows).tobytes(), np.int64(2**39).tobytes()))
    with pytest.raises(OSError, match="damaged"):
        tp.read(path).compute()


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.csv", "t.arrow"])
def test_a_write_that_runs_out_of_memory_says_so_and_leaves_nothing(name, tmp_path):
    with tp.config(memory=tp.memory_use().current + 4_000_000):
        spilled = tp.sql("SELECT range AS a, 'row ' || range AS s FROM range(1000000)").compute()
    with tp.config(memory=tp.memory_use().current + 10_000), pytest.raises(MemoryError, match="memory limit"):
        tp.write(spilled, tmp_path / name)
    assert not list(tmp_path.iterdir())
