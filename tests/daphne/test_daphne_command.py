"""The command's flags and script arguments, and its manners as a process."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest


def test_version_and_help(tempe):
    assert re.fullmatch(r"tempe \d+\.\d+\.\d+\n", tempe("--version").stdout)
    assert "--num-threads" in tempe("run", "--help").stdout
    assert tempe("help", "run").stdout == tempe("run", "a.daphne", "-h").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "no program was given"),
        (["rnu", "a.daphne"], "did you mean `run`?"),
        (["run", "--num-thread", "2", "a.daphne"], "did you mean `--num-threads`?"),
        (["a.daphne"], "`tempe run a.daphne` runs a program"),
        (["store", "infos"], "did you mean `info`?"),
        (["store", "export", "a.store"], "no output was given"),
        (["completion", "csh"], "the choices are bash, fish, zsh"),
        (["--memory", "2G", "run", "a.daphne"], "flags go after the command"),
        (["run", "--threads", "2", "a.daphne"], "did you mean `--num-threads`?"),
        (["run", "--html", "a.html", "a.daphne"], "it is a flag of `tempe profile`"),
        (["run", "a.daphne", "--data", "a.csv"], "is written data=VALUE"),
        (["run", "--explain", "a.daphne"], "`--explain` took `a.daphne` as its LIST"),
        (["run", "a.daphne", "--memory"], "--memory needs its SIZE"),
        (["run", __file__], "is Python, and not a program in DaphneDSL"),
        (["run", "--num-threads", "many", "a.daphne"], "--num-threads takes a count, not `many`"),
        (["run", "--num-threads", "0", "a.daphne"], "threads"),
        (["run", "--memory", "lots", "a.daphne"], "lots"),
        (["run", "absent.daphne"], "cannot read absent.daphne: No such file"),
        (["run", "."], "cannot read .: Is a directory"),
        (["run", "/dev/zero"], "longer than a program may be"),
    ],
)
def test_bad_command_line(tempe, words, message):
    result = tempe(*words)
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("-12", "int64_t -12"),
        ("1e3", "double 1000.000000"),
        ("-inf", "double -inf"),
        ("true", "bool 1"),
        ('"2+3"', "const char* 2+3"),
        ("word", "const char* word"),
        ("/data/no-extension", "const char* /data/no-extension"),
        ("2024 sales (1).csv", "const char* 2024 sales (1).csv"),
    ],
)
def test_script_argument(script, value, printed):
    assert script('print(typeOf($x) + " " + $x);', f"x={value}").stdout == printed + "\n"


@pytest.mark.parametrize(
    "words", ["x=2+3", "x=4abc", "x=1/2", "x=1.e5", "x=sin(1.5)", "x=1#", "x", "x=1 x=2"]
)
def test_bad_script_argument(script, words):
    result = script("print($x);", *words.split())
    assert result.returncode == 1
    assert "script argument `x`" in result.stderr


def test_listed_arguments_override_defaults(script):
    assert script("print($a + $b ?? 7);", "--args", "a=1,b=2").stdout == "3\n"


def test_unused_argument_gets_a_warning(script):
    result = script("print($rows ?? 1);", "row=2")
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert "did you mean `rows`?" in result.stderr


def test_timing(script):
    phases = json.loads(script("x = 1;", "--timing").stderr)
    assert set(phases) == {
        f"{p}_seconds" for p in ("startup", "parsing", "compilation", "execution", "total")
    }


def test_memory_flag(script):
    program = "print(rand(2000, 2000, 0.0, 1.0, 1, 1));"
    assert "30.5 MiB" in script(program, "--memory", "16M").stderr


def test_explain_neither_prints_nor_writes(script, tmp_path):
    program = 'X = rand(100000, 8, 0.0, 1.0, 1, 1);\nprint("secret " + sum(exp(X)));\nwrite(X, "x.npy");'
    result = script(program, command="explain")
    assert "pipeline" in result.stdout.lower()
    assert "secret 1" not in result.stdout
    assert not (tmp_path / "x.npy").exists()


def test_explain_shows_the_plan_that_does_not_fit(script):
    result = script("print(rand(2000, 2000, 0.0, 1.0, 1, 1));", "--memory", "16M", command="explain")
    assert result.returncode == 1
    assert "2000x2000 float64, 30.5 MiB" in result.stdout
    assert "cannot allocate 30.5 MiB" in result.stderr


def test_scalar_code_compiles_nothing(script, tmp_path):
    program = (
        "s = 0.0; for (i in 1:100) if (i % 3 != 0 && s >= 0) s = s + sqrt(i) / -2 * -1; print(as.si64(s));"
    )
    wanted = int(sum(i**0.5 / 2 for i in range(1, 101) if i % 3))
    assert script(program, env={"XDG_CACHE_HOME": str(tmp_path / "cache")}).stdout == f"{wanted}\n"
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]


def test_a_million_prints(script):
    assert script("for (i in 1:1000000) print(i);").stdout.count("\n") == 1_000_000


def test_a_long_chain_of_rounds(script):
    assert script("x = [1.0]; for (i in 1:300000) x = 1 * x; print(sum(x));").stdout == "1\n"


def test_cells_are_updated_in_place(script):
    program = """
        X = rand(1000, 1000, 1.0, 1.0, 1, 1);
        for (i in 1:999) { X[i, i] = X[i - 1, i - 1] + 1; row = X[i - 1, :2]; X[i, 0] = 0.0; X[i, :2] = row; }
        print(aggMax(X));
    """
    assert script(program, "--memory", "12M").stdout == "999\n"


def test_variables_are_released_after_their_last_use(script):
    steps = "".join(f"X{i + 1} = X{i} + 1; X{i + 1}[0, 0] = 0.0;" for i in range(10))
    result = script(f"X0 = fill(0.0, 1000, 1000); {steps} print(aggMax(X10));", "--memory", "20M")
    assert result.stdout == "10\n"


@pytest.mark.parametrize(
    "program",
    [
        "x = " + "(" * 10**5 + "1" + ")" * 10**5 + ";",
        "x = " + "[" * 10**5,
        "{" * 10**5,
        "if (1) " * 10**5 + "x = 1;",
        "x = " + "-" * 10**5 + "1;",
        "x = 1" + " + 1" * 10**5 + ";",
        "x = 1" + " ? 1 : 1" * 10**5 + ";",
        "x = [1]" + "[0, 0]" * 10**5 + ";",
        "x = " + "$a ?? " * 10**5 + "1;",
        "def f(n) { return f(n)" + " + 1" * 1900 + "; } f(1);",
    ],
    ids=lambda program: program[:24],
)
def test_limits_of_depth(script, program):
    result = script(program)
    assert result.returncode == 1
    assert re.search(r"script.daphne:1:\d+: error: .* more than \d+", result.stderr)
    assert len(result.stderr) < 1000


def test_depth_within_the_limits(script):
    program = "def f(n) { if (n == 0) return 0; return f(n - 1) + 1; } print(f(4000));"
    program += "x = 1" + " + 1" * 1999 + "; print(x);"
    program += " else ".join(f"if (x == {i}) print({i});" for i in range(5000))
    program += "for (i in 1:1) " * 150 + "x = x + 1; print(x);"
    assert script(program).stdout.split() == ["4000", "2000", "2000", "2001"]


def start(tmp_path, program):
    (tmp_path / "endless.daphne").write_text(program)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["tempe", "run", "endless.daphne"], cwd=tmp_path, **pipes)


@pytest.mark.parametrize("work", ["while (1) { }", "print(sum(rand(10000000, 10000000, 0.0, 1.0, 1, 1)));"])
def test_ctrl_c(tmp_path, work):
    with start(tmp_path, 'print("ready", true, true);' + work) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(timeout=20) == -signal.SIGINT
        finally:
            process.kill()


def test_closed_pipe_ends_quietly(tmp_path):
    with start(tmp_path, "while (1) print(1);") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == -signal.SIGPIPE


def test_failed_write_is_an_error(script):
    with Path("/dev/full").open("w") as full:
        result = script("print(1);", stdout=full)
    assert result.returncode == 1
    assert "cannot write to standard output: No space left" in result.stderr


@pytest.mark.unsanitized("it writes a file as it starts", only="thread")
def test_a_limit_on_file_sizes_fails_only_the_scripts_write(tmp_path):
    (tmp_path / "s.daphne").write_text('X = seq(1, 100000); print(sum(X)); write(X, "x.csv");')
    command = f"ulimit -f 0; XDG_CACHE_HOME='{tmp_path}/cache' exec tempe run s.daphne"
    result = subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (1, "5000050000\n")
    assert "File too large" in result.stderr
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["s.daphne"]


def test_a_spoilt_or_unusable_kernel_cache_only_costs_time(script, tmp_path):
    def total(cache):
        result = script("print(sum(seq(1, 100000) * 2));", env={"XDG_CACHE_HOME": str(cache)})
        return result.returncode, result.stdout, result.stderr

    wanted = (0, "10000100000\n", "")
    assert total(tmp_path / "cache") == wanted
    entries = [path for path in tmp_path.glob("cache/**/*") if path.is_file()]
    assert entries
    for path in entries:
        path.write_bytes(path.read_bytes()[:100])
    assert total(tmp_path / "cache") == wanted
    assert total(entries[0]) == wanted  # A file, so that not even root can write below it.
