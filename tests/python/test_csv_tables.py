"""Tables as text: files as people save them, late surprises, and round trips."""

import csv
import datetime as dt
import gzip
import io
import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tempe as tp

CLEAN = 'id,name,price,day\n1,Ann,1234.5,2024-01-31\n2,"Bo, Jr",0.25,2024-02-01\n3,,,\n'
TABLE = {
    "id": [1, 2, 3],
    "name": ["Ann", "Bo, Jr", None],
    "price": [1234.5, 0.25, None],
    "day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), None],
}
LATE = 40_000  # Rows past those from which types are guessed.


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", columns=None, **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        frame = tp.read(path, **options)
        return pa.table(frame[columns] if columns else frame).to_pydict()

    return read


def same(got, expected):
    """Unlike `==`, tells 1 from 1.0 and from True."""
    assert repr(got) == repr(expected)


def days(first, second):
    return CLEAN.replace("2024-01-31", first).replace("2024-02-01", second)


SAVED = {
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "title": "Prices, as of March\n\n" + CLEAN,
    "padded title": "Prices,,,\n" + CLEAN,
    "details": "Exported by,Ann\nRows,3\n\n" + CLEAN,
    "comments": "# One, two\n# Three\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "group names": "Who,,What,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n2", "\n\n  \n2") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", ", ").replace(",  Jr", ", Jr"),
    "all quoted": '"id","name","price","day"\n"1","Ann","1234.5","2024-01-31"\n'
    '"2","Bo, Jr","0.25","2024-02-01"\n"3","","",""\n',
    "German": "id;name;price;day\n1;Ann;1.234,5;31.01.2024\n2;Bo, Jr;0,25;01.02.2024\n3;;;\n",
    "declared": "sep=:\nid:name:price:day\n1:Ann:1234.5:2024-01-31\n2:Bo, Jr:0.25:2024-02-01\n3:::\n",
    "tabs": CLEAN.replace(",", "\t").replace("\t Jr", ", Jr"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "words for missing": CLEAN.replace("3,,,", "3,NA,n/a,NULL"),
    "day first": days("31/01/2024", "1/2/2024"),
    "month first": days("1/31/24", "2/1/24"),
    "month names": days("31-Jan-2024", '"February 1, 2024"'),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_gives_the_clean_table(read, form):
    same(read(SAVED[form], "t.csv.gz" if form == "gzip" else "t.csv"), TABLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,a\n2,b\n", {"c0": [1, 2], "c1": ["a", "b"]}),
        ("country,2019,2020\nDE,15,25\n", {"country": ["DE"], "2019": [15], "2020": [25]}),
        ("#,name\n1,a\n", {"#": [1], "name": ["a"]}),
        (",a,a\n0,1,2\n", {"c0": [0], "a": [1], "a_1": [2]}),
        ("tag,n\n#red,1\n#blue,2\n", {"tag": ["#red", "#blue"], "n": [1, 2]}),
        ("x\n007\n12\n", {"x": ["007", "12"]}),
        ("x\n9223372036854775807\n-1\n", {"x": [2**63 - 1, -1]}),
        ("x\n12345678901234567890123\n1\n", {"x": ["12345678901234567890123", "1"]}),
        ("x\n9007199254740993\n0.5\n", {"x": ["9007199254740993", "0.5"]}),
        ("x\nDE\nNA\nNone\n", {"x": ["DE", "NA", "None"]}),
        ("x\n192.168.100.200\n", {"x": ["192.168.100.200"]}),
        ("x\nTRUE\nfalse\n", {"x": [True, False]}),
        ('x,y\n0.5,"1,10"\n', {"x": [0.5], "y": ["1,10"]}),
        (
            'x,y\n5" disk,1\n"a ""b""\nc",2\n"Big" Jim,3',
            {"x": ['5" disk', 'a "b"\nc', '"Big" Jim'], "y": [1, 2, 3]},
        ),
        ("x\n1/13/2024 9:30 PM\n", {"x": [dt.datetime(2024, 1, 13, 21, 30)]}),
        (
            "x\n2024-02-29\n1969-12-31T23:59:59.5\n",
            {"x": [dt.datetime(2024, 2, 29), dt.datetime(1969, 12, 31, 23, 59, 59, 500000)]},
        ),
        ("x\n2023-02-29\n", {"x": ["2023-02-29"]}),
        ("Prices\n\nx\n1\n", {"x": [1]}),
        ("1,\n\n2,3\n", {"c0": [1, 2], "c1": [None, 3]}),
        ("x,y\n", {"x": [], "y": []}),
    ],
)
def test_guesses(read, text, expected):
    same(read(text), expected)


def test_zones_become_utc(read):
    moment = dt.datetime(2024, 1, 1, 8, 30, tzinfo=dt.UTC)
    assert read("x\n2024-01-01T10:00:00+01:30\n2024-01-01 08:30Z\n") == {"x": [moment, moment]}


def test_options(read):
    text = "1|1,234|01/02/24|-999|y\n02|2|03/04/24|5|no\n"
    options = {
        "separator": "|",
        "decimal": ",",
        "header": False,
        "date_format": "%m/%d/%y",
        "missing": ["-999"],
    }
    same(
        read(text, names=list("abcde"), types={"a": "int8", "e": "bool"}, **options),
        {
            "a": [1, 2],
            "b": [1.234, 2.0],
            "c": [dt.date(2024, 1, 2), dt.date(2024, 3, 4)],
            "d": [None, 5],
            "e": [True, False],
        },
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3\n", {}, 'line 3: "3" has 1 field, but line 1 has 2'),
        ("a,b\n1,2,3\n4,5,6\n", {}, "line 2: .* has 3 fields, but line 1 has 2"),
        ('a,b\n"x\ny",2\n' + "x,2\n" * 700_000 + "x,2,3\n", {}, "line 700004: .* has 3 fields"),
        ('a,b\n1,"x\n2,"y"\n', {}, "line 2: .* never closed"),
        ('a,b\n1,"x\n', {}, "line 2: .* never closed"),
        (
            "a\n01/02/2024\n03/04/2024\n",
            {},
            'line 2: in column "a", "01/02/2024" is ambiguous: .* day or the month',
        ),
        ("a;b\n1;1.234\n", {}, "line 2: .* decimals or thousands"),
        ("a,b\nkg,m\n1,2\n3,4\n", {}, "line 2: .* units"),
        ("a,b\n1,2\nTotal,2\n", {}, "line 3: .* totals"),
        ("a\n1\n2.5\n", {"types": {"a": "int64"}}, 'line 3: in column "a", "2.5" is not a whole number'),
        ("a\n300\n", {"types": {"a": "uint8"}}, "out of the range of uint8"),
        ("a\n2024-01-01 10:00\n", {"types": {"a": "date"}}, "time of day"),
        ("a\nZ\xfcrich\n".encode("latin-1"), {}, "line 2: .* not UTF-8"),
        ("a\n1\n".encode("utf-16"), {}, "UTF-16"),
        (gzip.compress(b"a\n1\n")[:-6], {}, "cut off"),
        ("\n", {}, "empty"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_errors_name_the_place_and_the_cause(read, text, options, message):
    with pytest.raises(OSError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.5", [1.0, 2.5]),
        ("1", "x", ["1", "x"]),
        ("1", "007", ["1", "007"]),
        ("1.50", "9007199254740993", ["1.50", "9007199254740993"]),
        ("9007199254740993", "0.5", ["9007199254740993", "0.5"]),
        ("1.234", "0,5", [1234.0, 0.5]),
        ("", "7", [None, 7]),
        ("true", "2", ["true", "2"]),
        ("2024-01-02", "2024-01-02 03:00", [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3)]),
        ("01/02/2024", "01/13/2024", [dt.date(2024, 1, 2), dt.date(2024, 1, 13)]),
    ],
)
def test_a_late_value_widens_its_column(read, early, late, expected):
    column = read("k;x\n" + f"key;{early}\n" * LATE + f"key;{late}\n")["x"]
    assert len(column) == LATE + 1
    same([column[0], column[-1]], expected)


@pytest.mark.parametrize("rows", [3, LATE])
def test_a_matrix_names_the_cell_that_made_its_column_text(tmp_path, rows):
    (tmp_path / "t.csv").write_text("x\n" + "1.5\n" * rows + "ca. 2\n")
    with pytest.raises(TypeError, match=f'row {rows} holds "ca. 2"'):
        tp.read(tmp_path / "t.csv").to_matrix()


def test_short_numbers_are_exact(read):
    rng = np.random.default_rng(0)
    whole = rng.integers(-(10**9), 10**9, 3000).tolist()
    texts = [
        f"{n / 10**places:.{places}f}" for n, places in zip(whole, rng.integers(1, 14, 3000), strict=True)
    ]
    table = read("n,x\n" + "".join(f"{n},{x}\n" for n, x in zip(whole, texts, strict=True)) + "0,-0.0")
    same(table, {"n": [*whole, 0], "x": [*map(float, texts), -0.0]})


def test_only_the_columns_asked_for_are_converted(read):
    assert read(b"a,b,c\n1,01/02/2024,\xff\n", columns=["a"]) == {"a": [1]}


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_blocks_may_start_inside_quotes(read, name):
    """The quoted text looks like rows, and its quotes mislead a thread that starts among them."""
    rng = np.random.default_rng(0)
    texts = ["1,a\n" * 3000, ',"\n2,"' * 500, "\n", "plain", "x" * 5000, '"']
    rows = [(i, texts[k]) for i, k in enumerate(rng.integers(len(texts), size=2500))]
    rows.insert(1000, (-1, "3,b\n" * 1_200_000))
    out = io.StringIO()
    csv.writer(out).writerows([("n", "text"), *rows])
    data = out.getvalue().encode()
    table = read(gzip.compress(data, 1) if name.endswith("gz") else data, name)
    assert list(zip(table["n"], table["text"], strict=True)) == rows


TRICKY = [
    "",
    " a",
    "NA",
    "null",
    "12",
    "1.5",
    "007",
    "true",
    "2024-01-01",
    "=1+1",
    "'=1+1",
    '"',
    "#",
    "Total",
]
TEXTS = st.sampled_from(TRICKY) | st.text(max_size=6) | st.text(';|\t"\r\n a1-', max_size=5)
COLUMNS = {
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(allow_nan=False),
    pa.bool_(): st.booleans(),
    pa.large_string(): TEXTS,
    pa.date32(): st.dates(),
    pa.timestamp("us"): st.datetimes(),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 5))
    names = draw(
        st.lists(
            TEXTS.filter(lambda name: name.strip() and "\0" not in name),
            min_size=1,
            max_size=4,
            unique_by=str.lower,
        )
    )
    types = [draw(st.sampled_from(list(COLUMNS))) for _ in names]
    values = [draw(st.lists(st.none() | COLUMNS[type], min_size=rows, max_size=rows)) for type in types]
    return pa.table([pa.array(*pair) for pair in zip(values, types, strict=True)], names=names)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(tables(), st.sampled_from(["t.csv", "t.tsv", "t.csv.gz", "t.csv.zst"]))
def test_round_trip(tmp_path_factory, table, name):
    path = tmp_path_factory.getbasetemp() / name
    tp.write(tp.frame(table), path)
    same(pa.table(tp.read(path)).to_pydict(), table.to_pydict())


def test_python_reads_what_is_written(tmp_path):
    rng = np.random.default_rng(1)
    x = rng.standard_normal(100_000) * 10.0 ** rng.integers(-20, 20, 100_000)
    x[:3] = 1, -0.0, math.inf
    texts = [("a,b", 'c"d', "e\nf", "é")[i % 4] + str(i) for i in range(len(x))]
    tp.write(tp.frame({"x": x, "text": texts}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["x", "text"]
    same([(float(number), text) for number, text in rows], list(zip(x.tolist(), texts, strict=True)))


@pytest.mark.parametrize("spelling", [-999, -999.0, "-9.99e2"])
def test_a_number_that_stands_for_missing_may_be_spelt_in_any_way(read, spelling):
    for text in ("a,b\n-999,-999.00\n1,2.5\n", "a;b\n-999;-999,0\n1;2,5\n"):
        assert read(text, missing=[spelling]) == {"a": [None, 1], "b": [None, 2.5]}
    assert read('a,b\n"-999,000",0.5\n', missing=[spelling]) == {"a": [-999_000], "b": [0.5]}


def test_tpch_tables_are_read_as_generated(read):
    table = read("1|Ann, Jr|2.5|\n2|Bo|3.5|\n", "t.tbl")
    assert table == {"c0": [1, 2], "c1": ["Ann, Jr", "Bo"], "c2": [2.5, 3.5]}
