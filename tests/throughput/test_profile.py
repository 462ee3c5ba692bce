"""What the profiler counts, and what it makes of it. No test depends on how long anything takes."""

import html
import inspect
import json
import os
import re
import signal
import subprocess
import threading
from itertools import pairwise

import numpy as np
import pytest

import tempe as tp

ROWS, COLUMNS = 20_000, 50
SCRIPT = """\
X = rand(20000, 50, 0.0, 1.0, 1.0, 7);
writeMatrix(X, "x.csv");
Y = readMatrix("x.csv");
G = t(Y) @ Y;  # <b>&amp;</b>
print(sum(solve(G, t(sum(Y, 1)))) > 0.0);
"""


@pytest.fixture(scope="module")
def matrix():
    return tp.asarray(np.random.default_rng(0).random((ROWS, COLUMNS)))


def rows_of(profile, kind):
    return [row for row in profile.rows if row.kind == kind]


def texts(row):
    return [text for _, _, text in row.lines]


def test_each_pipeline_has_its_own_lines_bytes_and_operations(matrix):
    with tp.profile() as profile:
        for _ in range(3):
            first = inspect.currentframe().f_lineno + 1
            mean = matrix.mean(axis=0)
            centred = matrix - mean
            centred.compute()
    sums, differences = (
        next(r for r in rows_of(profile, "pipeline") if op in r.name) for op in ("sum", "sub")
    )
    assert sums.lines == [(__file__, first, "mean = matrix.mean(axis=0)")]
    assert texts(differences)[-1] == "centred = matrix - mean"
    assert (sums.runs, differences.runs, sums.device) == (3, 3, "cpu")
    assert (sums.bytes, differences.bytes) == pytest.approx((24 * matrix.size, 48 * matrix.size), rel=0.01)
    assert (sums.operations, differences.operations) == pytest.approx((3 * matrix.size,) * 2, rel=0.05)
    assert differences.limit in ("memory", "cache")
    assert 0 < differences.reached <= 1
    assert sum(profile.phases.values()) == pytest.approx(profile.seconds)


@pytest.mark.parametrize("order", [100, 600])
@pytest.mark.unsanitized("it slows the measurement of the caches")
def test_a_product_is_bound_by_arithmetic(order):
    a, b = (tp.asarray(np.ones((order, order))) for _ in range(2))
    with tp.profile() as profile:
        (a @ b).compute()
    product = max(rows_of(profile, "pipeline"), key=lambda row: row.operations)
    assert (product.operations, product.limit) == (pytest.approx(2 * order**3, rel=0.02), "arithmetic")


def test_a_slice_counts_only_what_it_touches(matrix):
    with tp.profile() as profile:
        matrix[: ROWS // 4].sum().compute()
    assert rows_of(profile, "pipeline")[0].bytes == pytest.approx(2 * matrix.size, rel=0.01)


def test_files_queries_and_compiling_are_shown_apart(tmp_path):
    (tmp_path / "in.csv").write_text("k,v\n" + "".join(f"{i % 7},{i}\n" for i in range(50_000)))
    with tp.profile() as profile:
        totals = tp.sql("SELECT k, sum(v) AS s FROM t GROUP BY k", t=tp.read(tmp_path / "in.csv"))
        tp.write(totals.to_matrix() * tp.arange(12347.0)[:, None, None], tmp_path / "out.npy")
    assert {"reading", "SQL", "compiling", "pipelines", "writing"} <= set(profile.phases)
    assert {row.name for row in rows_of(profile, "read")} == {str(tmp_path / "in.csv")}
    assert sum(row.bytes for row in rows_of(profile, "read")) >= (tmp_path / "in.csv").stat().st_size
    assert sum(row.bytes for row in rows_of(profile, "write")) == (tmp_path / "out.npy").stat().st_size


@pytest.mark.parametrize("extension", ["csv", "jsonl", "arrow", "parquet"])
def test_a_written_table_counts_its_bytes_under_its_name(tmp_path, extension):
    table, path = tp.frame({"v": np.arange(50_000) / 7}), tmp_path / f'a\t"\\.{extension}'
    with tp.profile() as profile:
        tp.write(table, path)
    (row,) = rows_of(profile, "write")
    assert (row.name, row.bytes) == (str(path), pytest.approx(path.stat().st_size, rel=0.001))
    if extension in ("arrow", "parquet"):
        assert "Text is slow" not in " ".join(profile.advice)


def test_streamed_work_keeps_its_lines(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((60_000, 50)))
    with tp.profile() as profile:
        x = tp.read(tmp_path / "x.npy")
        top = x.max()
        tp.write(x / top, tmp_path / "y.npy")
    lines = {row.name: texts(row) for row in rows_of(profile, "pipeline")}
    assert (lines["max"], lines["div"]) == (["top = x.max()"], ['tp.write(x / top, tmp_path / "y.npy")'])
    assert sum(row.bytes for row in rows_of(profile, "read")) == pytest.approx(48e6, rel=0.001)
    assert sum(row.bytes for row in rows_of(profile, "write")) == pytest.approx(24e6, rel=0.001)


def test_a_compiled_loop_counts_its_rounds():
    @tp.jit
    def smooth(a, b, steps):
        for _ in range(steps):
            b[1:-1] = a[:-2] + a[2:]
            a[1:-1] = b[1:-1] * 0.5

    with tp.profile() as profile:
        smooth(np.ones(1002), np.ones(1002), 300)
    (loop,) = rows_of(profile, "loop")
    assert (texts(loop), loop.operations) == (["for _ in range(steps):"], 2 * 1000 * 300)


def test_a_loop_whose_length_follows_from_its_data_has_no_limit():
    @tp.jit
    def halvings(a):
        count = 0
        for i in range(len(a)):
            x = a[i]
            while x > 1.0:
                x = x * 0.5
                count += 1
        return count

    with tp.profile() as profile:
        assert halvings(np.full(5000, 1024.0)) == 50_000
    (loop,) = rows_of(profile, "loop")
    assert (loop.operations, loop.limit, loop.reached) == (0, None, None)
    assert "predicted" not in repr(profile).splitlines()[0]


def test_a_store_shows_its_work_apart_from_its_pages(tmp_path):
    size, count = 2_000_000, 2000
    dimensions = np.random.default_rng(0).integers(size, size=count)
    x = tp.sparse.from_csr(np.arange(count + 1), dimensions, 1.0, (count, size))
    with tp.store.create(tmp_path / "w.store", size) as w:
        w.push(dimensions, 1.0)
    with tp.store.open(tmp_path / "w.store", "r+") as w:
        before = w.stats
        with tp.profile() as profile:
            w.train(x, np.ones(count), loss="squared", rate=0.1)
            w.push(dimensions, w.pull(dimensions))
            (x @ w).compute()
        pages = {"read": w.stats["pages_read"] - before["pages_read"]}
        pages["write"] = w.stats["pages_written"] - before["pages_written"]
    names = {f"store {name}" for name in ("training", "commit", "pull", "push", "products")}
    assert names <= {row.name for row in rows_of(profile, "call")}
    for kind, moved in pages.items():
        rows = rows_of(profile, kind)
        assert sum(row.bytes for row in rows) == 4096 * moved > 0
        assert {(row.device, row.limit) for row in rows if row.bytes} == {("disk", "disk")}
    model = profile.model(tmp_path / "m.yaml")
    (tmp_path / "m.yaml").write_text(re.sub(r"(name: cpu->disk.*bandwidth: )[^}]+", r"\g<1>4096", model))
    assert tp.throughput.solve(tmp_path / "m.yaml").throughput_hz == pytest.approx(1 / pages["write"])


def test_weights_and_sparse_products_are_counted(tmp_path, matrix):
    tp.write({"x": matrix}, tmp_path / "w.safetensors")
    n = 3000
    band = tp.sparse.from_csr(np.arange(n + 1) * 2, (np.arange(2 * n) + 1) // 2 % n, 1.0, (n, n)).compute()
    with tp.profile() as profile:
        tp.read_variables(tmp_path / "w.safetensors")["x"].sum().compute()
        (band @ band).compute()
    assert sum(row.bytes for row in rows_of(profile, "read")) == 8 * matrix.size
    assert [row.operations for row in profile.rows if row.name == "sparse product"] == [2 * 4 * n]


def test_small_work_is_sampled_and_the_timeline_stays_bounded():
    x, y = tp.asarray(np.ones(8)), tp.asarray(np.ones(8))
    with tp.profile() as profile:
        for _ in range(60_000):
            x = x + y
    (small,) = rows_of(profile, "small work")
    assert (small.kind, texts(small), small.runs) == (
        "small work",
        ["x = x + y"],
        pytest.approx(60_000, rel=0.2),
    )
    assert len(json.loads(profile.trace())["traceEvents"]) < 2000


def test_every_thread_has_a_lane_in_the_trace(matrix):
    workers = [
        threading.Thread(target=lambda: [tp.exp(matrix).sum().item() for _ in range(5)]) for _ in range(3)
    ]
    with tp.profile() as profile:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    assert sum(row.runs for row in rows_of(profile, "pipeline")) == 15
    events = [event for event in json.loads(profile.trace())["traceEvents"] if event["ph"] == "X"]
    assert len({event["tid"] for event in events}) >= 3
    assert all(a["tid"] < b["tid"] or a["ts"] + a["dur"] <= b["ts"] + 0.01 for a, b in pairwise(events))
    assert sum(profile.phases.values()) == pytest.approx(profile.seconds)


def test_a_profile_ends_with_its_block_whatever_happens(matrix):
    with pytest.raises(np.linalg.LinAlgError), tp.profile() as failed:
        tp.linalg.solve(tp.zeros((80, 80)), tp.ones(80)).compute()
    assert [row.name for row in rows_of(failed, "call")] == ["solve"]
    with tp.profile() as outer:
        with pytest.raises(ValueError, match="do not nest"), tp.profile():
            pass
        with pytest.raises(ValueError, match="not finished"):
            outer.html()
    matrix.sum().compute()
    assert outer.rows == []
    assert "other" in repr(outer)
    assert "nan" not in outer.html()


def test_work_that_outlasts_the_block_counts_up_to_its_end():
    started, ended = threading.Event(), threading.Event()

    def wait(block):
        started.set()
        ended.wait(60)
        return block

    waiting = tp.map_blocks(wait, tp.asarray(np.ones(5000)), dtype="float64", row_shape=())
    worker = threading.Thread(target=waiting.compute)
    with tp.profile() as profile:
        worker.start()
        assert started.wait(60)
    ended.set()
    worker.join()
    (row,) = (row for row in profile.rows if row.kind != "compile")
    assert 0 < row.seconds <= profile.seconds
    assert sum(profile.phases.values()) == pytest.approx(profile.seconds)


def test_the_command_profiles_a_script_up_to_an_error_or_ctrl_c(tempe, tmp_path):
    start = "X = rand(20000, 50, 0.0, 1.0, 1.0, 7);\nprint(sum(exp(X)) > 0.0);\n"
    (tmp_path / "s.daphne").write_text(start + 'stop("no");')
    failed = tempe("profile", "s.daphne", "--json", "p.json")
    assert (failed.returncode, "s.daphne:3" in failed.stderr, "exp" in failed.stdout) == (1, True, True)
    figures = (tmp_path / "p.json").read_text()
    (tmp_path / "s.daphne").write_text("x = ;")
    assert tempe("profile", "s.daphne", "--json", "p.json").stdout == ""
    assert (tmp_path / "p.json").read_text() == figures

    (tmp_path / "s.daphne").write_text(
        start + 'print("ready", true, true);\nwhile (sum(X) > 0.0) { X = abs(sin(X)) + 1; }'
    )
    words = ["tempe", "profile", "s.daphne", "--html", "p.html"]
    with subprocess.Popen(
        words,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "s.daphne:2" in process.communicate()[0]
    assert process.returncode == -signal.SIGINT
    assert "s.daphne:2" in (tmp_path / "p.html").read_text()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_profile_computes_and_profiles(matrix):
    with tp.profile():
        total = matrix.sum().item()
        if (child := os.fork()) == 0:
            is_right = False
            try:
                with tp.profile() as own:
                    same = matrix.sum().item() == total
                is_right = same and [row.runs for row in rows_of(own, "pipeline")] == [1]
            finally:
                os._exit(int(not is_right))
    assert os.waitpid(child, 0)[1] == 0


def test_a_block_exports_a_model_that_takes_its_time(matrix, tmp_path):
    with tp.profile() as profile:
        tp.linalg.solve(matrix.T @ matrix, matrix.sum(axis=0)).compute()
    text = profile.model(tmp_path / "m.yaml")
    answer = tp.throughput.solve(tmp_path / "m.yaml")
    cpu, _, *others = answer.resources
    if not any(other.busy for other in others):  # An accelerator takes a share.
        assert cpu.marginal_hz == pytest.approx(1 / profile.seconds, rel=1e-6)
    assert answer.throughput_hz > 0.999 / profile.seconds
    assert re.search(r"call solve:\n +in_types?: \[?\d+ to \d+", text)


def test_the_command_profiles_a_script_and_exports_its_model(tempe, tmp_path):
    (tmp_path / "s.daphne").write_text(SCRIPT)
    result = tempe("profile", "s.daphne", "--json", "p.json", "--html", "p.html", "--model", "m.yaml")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("1\n")
    assert "s.daphne:4  G = t(Y) @ Y;" in result.stdout
    assert "<b>" not in (tmp_path / "p.html").read_text()
    rows = json.loads((tmp_path / "p.json").read_text())["rows"]
    assert [[line["number"] for line in row["lines"]] for row in rows if row["kind"] == "read"] == [[3]]

    # With a disk of 1 kB/s, the file's size sets the rate.
    slow = re.sub(r"(name: disk->cpu.*bandwidth: )[^}]+", r"\g<1>1000", (tmp_path / "m.yaml").read_text())
    (tmp_path / "m.yaml").write_text(slow)
    size = (tmp_path / "x.csv").stat().st_size
    assert tp.throughput.solve(tmp_path / "m.yaml").throughput_hz == pytest.approx(1000 / size, rel=0.1)

    explained = tempe("explain", "s.daphne", "--model", "e.yaml").stdout
    assert re.search(
        r"predicted time in all: [\d.]+ .?s, limited by cpu; the longest part is read", explained
    )
    assert tp.throughput.solve(tmp_path / "e.yaml").status == "optimal"
    refused = tempe("profile", "s.daphne", "--html", "no/such/folder.html")
    assert (refused.returncode, refused.stdout) == (1, "")


def test_explain_predicts_from_the_limits():
    x = tp.broadcast_to(tp.asarray(np.ones(4096)), (4096, 4096))
    value, unit = re.search(
        r"predicted time: (\S+) (m?s).*bound by arithmetic", tp.explain(x @ x.T.copy())
    ).groups()
    seconds = float(value) / (1000 if unit == "ms" else 1)
    assert seconds == pytest.approx(2 * 4096**3 / tp.devices()[0].f64_rate, rel=0.2)


def test_the_limits_are_measured_once(tempe, tmp_path):
    def devices(*words):
        return json.loads(tempe("devices", "--json", *words, env={"XDG_CACHE_HOME": str(tmp_path)}).stdout)

    cpu, disk, *_ = first = devices()
    assert (cpu["name"], disk["name"], disk["f64_rate"]) == ("cpu", "disk", None)
    assert min(cpu["read_bandwidth"], cpu["f64_rate"], disk["to_host"], disk["from_host"]) > 0
    assert all(old["was_busy"] or old == new for old, new in zip(first, devices(), strict=True))
    again = devices("--measure")
    assert first != again
    assert all(old["was_busy"] or old == new for old, new in zip(again, devices(), strict=True))


def test_limits_from_a_busy_machine_say_so_even_with_no_cache(tmp_path):
    def on_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    (tmp_path / "file").touch()
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"], preexec_fn=on_one_cpu) for _ in range(3)]
    try:
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file"), "TEMPE_MEMORY": "32M"}
        text = subprocess.check_output(
            ["tempe", "devices"], env=environment, preexec_fn=on_one_cpu, text=True
        )
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert re.search(r"float64 arithmetic +[\d.]+ .op/s", text)
    assert "measured while the machine was busy" in text


def test_jupyter_gets_the_page_in_a_frame(matrix):
    with tp.profile() as profile:
        matrix.sum().compute()
    assert (
        html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', profile._repr_html_())[1])
        == profile.html()
    )
