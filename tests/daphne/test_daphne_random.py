"""Generated programs: against NumPy, and plain numbers against matrices."""

import itertools
import random

import numpy as np
import pytest

# A piece of a program, in DaphneDSL and in Python. Matrices keep their shape and stay of moderate size.
MATRIX_FORMS = [
    ("({0} + {1})", "({0} + {1})"),
    ("({0} - {s})", "({0} - {s})"),
    ("({0} * sin({1}))", "({0} * np.sin({1}))"),
    ("({0} / (1 + {1} ^ 2))", "({0} / (1 + {1} ** 2))"),
    ("max({0}, -{1})", "np.maximum({0}, -{1})"),
    ("sqrt(1 + abs({0}))", "np.sqrt(1 + abs({0}))"),
    ("(X > 0.25 ? {0} : {1})", "np.where(X > 0.25, {0}, {1})"),
    ("({0} - mean({1}, 1))", "({0} - {1}.mean(0, keepdims=True))"),
    ("({0} + aggMax({1}, 0))", "({0} + {1}.max(1, keepdims=True))"),
    ("({0} / (1 + var({1}, 1)))", "({0} / (1 + {1}.var(0, keepdims=True)))"),
    ("({0} @ (t(X) @ {1} / ncell(X)))", "({0} @ (X.T @ {1} / X.size))"),
    ("reverse({0})", "{0}[::-1]"),
    ("cbind({0}[, 1:], {1}[, 0])", "np.hstack([{0}[:, 1:], {1}[:, :1]])"),
    ("(cumSum({0}) / nrow(X))", "({0}.cumsum(0) / len(X))"),
    ("blend({0}, {1})", "blend({0}, {1})"),
]
SCALAR_FORMS = [
    ("mean({0})", "{0}.mean()"),
    ("aggMin({0})", "{0}.min()"),
    ("as.scalar({0}[-1, 1])", "{0}[-1, 1]"),
    ("({s} * 0.5 + 1)", "({s} * 0.5 + 1)"),
]
PRELUDE = """
def blend(a, b) { a[0, ] = b[1, ]; return a * 0.5; }
X = readMatrix("X.npy"); A = X; B = X * X; C = -X; s = 0.5; u = mean(X); n = 0;
"""


def replaced(x, key, value):
    x = x.copy()
    x[key] = value
    return x


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def expression(self, forms, depth):
        if depth == 0 or self.random.random() < 0.2:
            return (self.random.choice("XABC" if forms is MATRIX_FORMS else "su"),) * 2
        x, y, s = (self.expression(kind, depth - 1) for kind in (MATRIX_FORMS, MATRIX_FORMS, SCALAR_FORMS))
        return tuple(form.format(x[i], y[i], s=s[i]) for i, form in enumerate(self.random.choice(forms)))

    def statement(self, depth):
        kind = self.random.choice(
            ["matrix", "matrix", "scalar", "update"] + ["if", "for", "do"] * (depth > 0)
        )
        name = self.random.choice("su" if kind == "scalar" else "ABC")
        value = self.expression(SCALAR_FORMS if kind == "scalar" else MATRIX_FORMS, 2)
        if kind == "update":
            return f"{name}[1:3, ] = {value[0]}[:2, ];", [
                f"{name} = replaced({name}, slice(1, 3), {value[1]}[:2])"
            ]
        if kind in ("matrix", "scalar"):
            return f"{name} = tanh({value[0]});", [f"{name} = np.tanh({value[1]})"]
        text, lines = self.block(depth - 1, 2)
        body = ["    " + line for line in [*lines, "n += 1"]]
        text = f"{{ {text} n = n + 1; }}"
        if kind == "if":
            other, other_lines = self.statement(0)
            return f"if (n % 2 == 0) {text} else {other}", [
                "if n % 2 == 0:",
                *body,
                "else: " + other_lines[0],
            ]
        if kind == "for":
            return f"for (i in 1:n % 3:1) {text}", ["for _ in range(n % 3):", *body]
        return f"do {text} while (n < 3);", ["while True:", *body, "    if n >= 3: break"]

    def block(self, depth, count):
        texts, lines = zip(*(self.statement(depth) for _ in range(count)), strict=True)
        return "\n".join(texts), list(itertools.chain(*lines))


@pytest.mark.parametrize("seed", range(24))
def test_program_agrees_with_numpy(script, modes, tmp_path, seed):
    X = np.random.default_rng(seed).standard_normal([(4, 3), (30_011, 5), (700, 130)][seed % 3])
    np.save(tmp_path / "X.npy", X)
    text, lines = Generator(seed).block(2, 6)
    state = {"np": np, "replaced": replaced, "blend": lambda a, b: replaced(a, 0, b[1]) * 0.5}
    state |= {"X": X, "A": X, "B": X * X, "C": -X, "s": 0.5, "u": X.mean(), "n": 0}
    exec("\n".join(lines), state)

    results = {}
    for mode, env in modes.items():
        result = script(PRELUDE + text + 'write(cbind(A + s, B), "out.npy");', env=env)
        assert result.stderr == "", text
        results[mode] = np.load(tmp_path / "out.npy")
        wanted = np.hstack([state["A"] + state["s"], state["B"]])
        np.testing.assert_allclose(results[mode], wanted, atol=1e-8, err_msg=f"{mode}\n{text}")
    np.testing.assert_array_equal(results["fused, one thread"], results["fused, three threads"])


NUMBERS = [
    *[
        "0",
        "-1",
        "7",
        "-3",
        "9223372036854775807",
        "-9223372036854775808",
        "true",
        "false",
        "3u",
        "nrow([1])",
    ],
    *["0.0", "-0.0", "2.5", "-0.5", "1e300", "inf", "nan", "1.5f"],
]
OPERATORS = ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]
FUNCTIONS = ["minus", "abs", "round", "floor", "ceil", "isNan", "sqrt", "as.si64", "as.ui8", "as.f32"]
BINARY = ["min({}, {})", "max({}, {})", *(f"({{}} {op} {{}})" for op in OPERATORS)]
UNARY = [f"{name}({{}})" for name in FUNCTIONS]


@pytest.mark.parametrize("form", BINARY + UNARY)
def test_plain_numbers_agree_with_matrices(script, form):
    program = ""
    for operands in itertools.product(NUMBERS, repeat=form.count("{}")):
        plain, boxed = form.format(*operands), form.format(*(f"[{x}]" for x in operands))
        program += f'print("{plain} " + typeOf({plain}) + " " + {plain}); x = as.scalar({boxed});'
        program += f'print("{plain} " + typeOf(x) + " " + x);\n'
    result = script(program)
    assert result.stderr == ""
    lines = result.stdout.splitlines()
    assert lines[::2] == lines[1::2]
