"""Models as people write them, their mistakes, and Nsight Compute's exports."""

import re

import numpy as np
import pytest

import tempe as tp

MODEL = """\
datatypes:
  cells: {size: 4, count: 250}
  tracks: {size: 8, count: 1}
devices: [host, {name: card, thread_slots: 1024}]
interconnects:
  - {source: host, destination: card, bandwidth: 100_000, bidirectional: yes}
algorithms:
  follow:
    in_type: cells
    out_type: tracks
    implementations:
      - {device: host, throughput: 2e1}
      - {device: card, latency_us: 100, block_size: 32, grid_size: 8, occupancy: 0.5}
source: {type: cells, device: host}
sink: tracks
"""


@pytest.fixture
def solve(tmp_path):
    def run(text):
        path = tmp_path / "m.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return tp.throughput.solve(path)

    return run


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        "\ufeff" + MODEL.replace("\n", "\r\n"),
        f"%YAML 1.1\n---\n{MODEL}...\n",
        MODEL.rstrip() + "  # é\n---\n",
        MODEL.replace("cells: {", "cells: &big {").replace("{size: 8, count: 1}", "{<<: *big, count: 1}"),
        MODEL.replace("100_000", "'1.0e+5'").replace("tracks", "12"),
    ],
)
def test_spellings_of_one_model(solve, text):
    assert solve(text).throughput_hz == pytest.approx(120)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("bidirectional", "bidrectional", 6, "unknown key `bidrectional`.*did you mean `bidirectional`"),
        ("{device: host", "{device: hots", 12, "unknown device `hots`.*did you mean `host`"),
        ("in_type: cells", "in_type: pixels", 9, "unknown type `pixels`.*the types are cells, tracks"),
        ("in_type: cells", "in_type: [cells]", 9, "a list goes under `in_types`"),
        ("in_type: cells", "in_types: [cells, cells]", 9, "`cells` is used twice"),
        ("in_type: cells", "in_types: []", 9, "`in_types` of the algorithm `follow` is empty"),
        ("    in_type: cells\n", "", 8, "the algorithm `follow` has no `in_type`"),
        ("in_type: cells", "in_type:", 9, "expected the name of the type, not nothing"),
        ("count: 250", "count: -250", 2, "`count` of the type `cells` must be a number above 0"),
        (", count: 250", "", 2, "the type `cells` has no `count`"),
        ("size: 4, count: 250", "size: 1e200, count: 1e200", 2, "out of range"),
        ("100_000", "10 GB/s", 6, "`bandwidth`.*with no unit"),
        ("2e1", "-1", 12, "`throughput`.*at least 0"),
        ("2e1", ".nan", 12, "`throughput`"),
        ("2e1", "2, latency_us: 5", 12, "both `throughput` and `latency_us`"),
        ("2e1", "2, occupancy: 1", 12, "`occupancy` goes with `latency_us`"),
        ("occupancy: 0.5", "occupancy: 50", 13, "`occupancy`.*50% is 0.5"),
        (", grid_size: 8", "", 13, "has no `grid_size`"),
        (", thread_slots: 1024", "", 13, "`card` has no `thread_slots`"),
        ("yes", "maybe", 6, "`bidirectional` must be true or false"),
        ("  tracks: {", "  cells: {", 3, "`cells` is given twice"),
        ("name: card", "name: host", 4, "`host` is used twice"),
        ("{source", "{name: card, source", 6, "`card` is used twice"),
        ("sink: tracks", "sink: [tracks, tracks]", 15, "`tracks` is a sink twice"),
        ("sink: tracks\n", "", 1, "the model has no `sink`"),
        ("    out_type", "   out_type", 10, "not valid YAML"),
        ("  follow", "\tfollow", 8, "not tabs"),
        ("sink: tracks", "sink: [tracks", 15, "not valid YAML"),
        ("sink: tracks", "sink: *nowhere", 15, "not valid YAML"),
        ("sink: tracks", "sink: &me [*me]", 15, "inside what it names"),
        ("sink: tracks", "sink: tracks\n---\nsink: cells", 17, "a second document"),
        ("sink: tracks", "sink: " + "[" * 100 + "]" * 100, 15, "more than 64 deep"),
        ("  follow", '  "a\\e[2Jb"', 8, "control character"),
    ],
)
def test_a_mistake_gives_its_place_and_a_way_out(solve, old, new, line, words):
    assert old in MODEL
    with pytest.raises(ValueError, match=re.compile(rf"m\.yaml:{line}:\d+: error: .*{words}", re.DOTALL)):
        solve(MODEL.replace(old, new))


def test_files_that_are_no_models(solve, tempe):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(90))
    for text, words in [
        ("", "must be a map, not nothing"),
        (MODEL.encode("utf-16"), "save it as UTF-8"),
        (MODEL.replace("follow", "sui\xe9").encode("latin-1"), "not UTF-8"),
        (bomb, "aliases expand"),
        ("[" * 5_000_000, "64 deep"),
        ("#" * 9_000_000, "longer than a model may be"),
    ]:
        with pytest.raises(ValueError, match=words):
            solve(text)
    result = tempe("model", "absent.yaml")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot read absent.yaml" in result.stderr


def test_a_dict_may_hold_numpy_numbers_and_its_size_is_bounded():
    model = {
        "datatypes": {f"t{i}": {"size": np.int64(1), "count": np.float32(2)} for i in range(3000)},
        "devices": ("cpu",),
        "interconnects": [],
        "algorithms": {},
        "source": "t0",
        "sink": "t0",
    }
    assert tp.throughput.solve(model).status == "unbounded"
    with pytest.raises(ValueError, match="too large"):
        tp.throughput.solve(model | {"devices": [f"d{i}" for i in range(3000)]})


LAUNCHES = [
    ("scan(float *, int)", 1536, 128, 2400),
    ("fit<double>()", 20480, 64, 30),
    ("scan(float *, int)", 512, 128, 6),
]
HEAD = '"ID","Process ID","Kernel Name","Block Size","Grid Size","Device"'


def details(size_by="# SMs"):
    """Of a GPU with 10 multiprocessors of 48 warps, of which 32 are used."""
    lines = [
        "the program's own line",
        "==PROF== Connected",
        HEAD + ',"Metric Name","Metric Unit","Metric Value","Rule Name"',
    ]
    for i, (kernel, nanoseconds, block, grid) in enumerate(LAUNCHES):
        metrics = [
            ("Duration", "nsecond", f"{nanoseconds:,}") if i else ("Duration", "us", nanoseconds / 1000),
            ("Achieved Occupancy", "%", 12.5),
            ("Theoretical Occupancy", "%", 66.67),
            ("Theoretical Active Warps per SM", "warp", 32),
            (size_by, "", 10 if size_by == "# SMs" else f"{grid * block / 10240:.2f}"),
        ]
        start = f'"{i}","77","{kernel}","({block // 2}, 2, 1)","({grid}, 1, 1)","0"'
        lines += [f'{start},"{name}","{unit}","{value}",' for name, unit, value in metrics]
    return "\n".join([*lines, "==PROF== Disconnected", ""])


def with_a_table_within():
    text = re.sub(r',"(Metric Name|Duration|Achieved|Theoretical|# SMs)', r',"Section Name"\g<0>', details())
    return text.replace('\n"1",', '\n"GPU ID","GPU Name","NUMA ID"\n"0","Card","0"\n"1",', 1)


def raw():
    names = (
        "gpu__time_duration.sum sm__maximum_warps_per_active_cycle_pct sm__maximum_warps_avg_per_active_cycle"
    )
    lines = [",".join([HEAD, *names.split(), "device__attribute_multiprocessor_count"]), ",,,,,,ms,%,warp,"]
    lines += [
        f'{i},77,"{kernel}","({block}, 1, 1)","(1, {grid}, 1)",0,{nanoseconds / 1e6},66.666667,32,10'
        for i, (kernel, nanoseconds, block, grid) in enumerate(LAUNCHES)
    ]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "data",
    [
        details().encode(),
        details("Waves Per SM").replace("\n", "\r\n").encode("utf-16"),
        re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: ".,"[mark[0] == "."], details()).encode(),
        raw().encode("utf-8-sig"),
        with_a_table_within().encode(),
    ],
    ids=["details", "powershell", "decimal comma", "raw", "all details"],
)
def test_an_export_of_nsight_compute_becomes_entries(tmp_path, data):
    (tmp_path / "ncu.csv").write_bytes(data)
    device, implementations = tp.throughput.from_nsight(tmp_path / "ncu.csv", device="card", events=2)
    assert device == {"name": "card", "thread_slots": 15360}
    assert list(implementations) == ["scan(float *, int)", "fit<double>()"]
    model = {
        "datatypes": {name: {"size": 1, "count": 1} for name in "ab"},
        "devices": [device],
        "interconnects": [],
        "algorithms": {
            "scan": {
                "in_type": "a",
                "out_type": "b",
                "implementations": [implementations["scan(float *, int)"]],
            }
        },
        "source": "a",
        "sink": "b",
    }
    # Exactly 30 waves, and then 0.075 of one.
    assert tp.throughput.solve(model).throughput_hz == pytest.approx(2 / (1536e-9 + 0.075 * 512e-9))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("==ERROR== no permission\n", "no header"),
        (HEAD, "holds no launches"),
        (details().replace("Duration", "Cycles"), r"csv:4: the launch of 'scan.* has no gpu__time_duration"),
        (details().replace("20,480", "n/a"), r"csv:9: 'n/a' is no value"),
        (details().replace("nsecond", "cycle"), r"csv:9: 'cycle' is no unit"),
        (details().replace('(30, 1, 1)","0', '(30, 1, 1)","1'), "csv:9: this launch is on another GPU"),
        (details("Stack Size"), "give thread_slots"),
        (details()[:-30], "csv:18: unexpected end"),
    ],
    ids=lambda value: value[:12],
)
def test_an_export_that_will_not_do(tmp_path, text, words):
    (tmp_path / "ncu.csv").write_text(text)
    with pytest.raises(ValueError, match=words):
        tp.throughput.from_nsight(tmp_path / "ncu.csv")
