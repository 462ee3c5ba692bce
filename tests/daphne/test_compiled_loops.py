"""Compiled loops print what interpreted ones do, and `explain` says which is which."""

import os
import subprocess

import pytest

DATA = """
A = reshape(seq(1.0, 6400.0, 1.0) % 37.0, 80, 80) + diagMatrix(fill(900.0, 80, 1));
v = (seq(0, 2999, 1) * 7) % 80;
"""

PROGRAMS = {
    "scalars": """
        x = 1; s = 0.0;
        for (i in 1:5000) { x = (x * 48271) % 2147483647; if (x % 3 == 0) s = s + sqrt(x); else s = s - 1.0; }
        print(x); print(s);""",
    "a type that changes in the first round": "x = 1; for (i in 1:3000) x = x / 2 + 0.75; print(x);",
    "while and do": """
        n = 0; i = 1;
        while (i < 300) {
          k = i;
          do { k = k % 2 == 0 ? k / 2 : 3 * k + 1; n = n + 1; } while (k != 1);
          i = i + 1;
        }
        print(n);""",
    "cells": """
        B = A;
        for (i in 0:79) for (j in 0:79) A[i, j] = [as.f64(i * j)] + B[j, i];
        print(sum(A)); print(sum(B));""",
    "an inner sum that starts as an integer": """
        r = fill(0.0, 80, 1);
        for (i in 0:79) { s = 0; for (j in 0:i) s = s + as.scalar(A[i, j]) / 2; r[i, 0] = [s]; }
        print(sum(r * r));""",
    "triangular slices": """
        for (i in 0:79) {
          for (j in 0:i - 1:1) A[i, j] = (A[i, j] - A[i, 0:j] @ A[0:j, j]) / A[j, j];
          for (j in i:79) A[i, j] = A[i, j] - A[i, 0:i] @ A[0:i, j];
        }
        print(sum(A));""",
    "overlapping slices": """
        for (k in 1:100) { A[1:, ] = A[:-1, ] * 0.5 + A[1:, ] * 0.5;
          A[, :-2] = A[, 2:] + 1.0; A[3, ] = t(A[, 5]); }
        print(sum(A));""",
    "counts by index": """
        h = fill(0, 80, 1);
        for (i in 0:2999) { k = as.scalar(v[i, 0]); h[k, 0] = h[k, 0] + 1;
          h[-1 - k, 0] = h[-1 - k, 0] * 2 % 101; }
        print(t(h));""",
    "a row keeps its value": """
        s = 0.0;
        for (i in 1:79) { for (k in 1:2) { r = A[i, ]; A[i, ] = A[i - 1, ]; s = s + sum(r - A[i, ]); } }
        print(s); print(sum(A));""",
    "swapped matrices": """
        P = A[0:3, 0:3]; Q = A[3:6, 3:6];
        for (i in 1:2001) { T = P; P = Q; Q = T + 1.0; }
        print(P); print(Q);""",
    "functions with early returns": """
        def clamp(x, n) { if (x < 0) return 0; if (x >= n) return n - 1; return x; }
        def bump(M, i) { M[i, 0] = M[i, 0] + 1.0; return M; }
        B = A;
        for (i in -50:150) B = bump(B, clamp(i, 80));
        print(t(B[, 0] - A[, 0]));""",
    "a return from inside": """
        def find(v, x) { for (i in 0:nrow(v) - 1) { if (as.scalar(v[i, 0]) == x) return i; } return -1; }
        print(find(v, 13)); print(find(v, 99)); print(find(v, 2));""",
    "reductions over changing extents": """
        r = fill(0.0, 80, 4);
        for (i in 1:79) for (k in 0:0) {
          X = A[0:i, 0:5];
          r[i, ] = cbind(cbind([mean(X)], [var(X)]), cbind([aggMax(X)], as.f64(idxMax(sum(X, 1), 0))));
        }
        print(sum(r, 1));""",
    "a column that shrinks": """
        x = sqrt(v); y = v;
        for (i in 1:2900) { y = y[:-1, ] + 1; x = max(0.4 * x[1:, ] + 0.6 * x[:-1, ], y / 500.0); }
        print(t(x)); print(t(y));""",
    "a matrix that shrinks on both axes and is written to": """
        B = A;
        for (i in 78:2:-1) { B = B[1:, 1:] - B[:-1, :-1] / 64.0; B[0, ] = B[1, ] + i; }
        print(B); print(sum(A));""",
    "a rare best": """
        best = A[0, ]; top = -1.0;
        for (k in 1:3000) { r = A[k % 80, ] * as.f64(k % 97); if (sum(r) > top) { top = sum(r); best = r; } }
        print(top); print(sum(best));""",
    "rows by position": """
        s = fill(0.0, 1, 80);
        for (k in 0:2900) s = s + sum(A[v[k:k + 3, 0], ], 1);
        print(sum(s));""",
    "an invariant that is never reached": """
        s = 0.0; n = 80;
        for (i in 1:3000) { if (i > 5000) s = s + as.scalar(A[n, 0]); s = s + sum(A) / i; }
        print(s);""",
    "steps": """
        s = 0; for (i in 3000:1:-7) for (j in i:0:-400) for (k in 2:j % 5) s = s * 3 % 1009 + k; print(s);""",
}


def tempe(tmp_path, command, text, fuse="1"):
    path = tmp_path / "loop.daphne"
    path.write_text(DATA + text)
    environment = os.environ | {"TEMPE_FUSE": fuse}
    return subprocess.run(
        ["tempe", command, path], capture_output=True, text=True, env=environment, timeout=60
    )


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_the_evaluator(tmp_path, name):
    compiled, interpreted = (tempe(tmp_path, "run", PROGRAMS[name], fuse) for fuse in "10")
    assert (compiled.stderr, interpreted.stderr) == ("", "")
    assert compiled.stdout == interpreted.stdout
    report = tempe(tmp_path, "explain", PROGRAMS[name]).stdout
    assert "a compiled loop" in report
    assert "round by round" not in report


@pytest.mark.parametrize(
    "text",
    [
        "for (i in 0:3000) A[i / 30, 0] = [1.0];",
        "s = 0.0; for (i in 0:3000) s = s + sum(A[0:i / 30, 0]); print(s);",
        "s = 0.0; for (i in 0:2900) s = s + sum(A[v[i:i + 20, 0] + i / 2000, 0]); print(s);",
    ],
)
def test_an_index_out_of_range_is_an_error_at_its_line(tmp_path, text):
    result = tempe(tmp_path, "run", text)
    assert result.returncode > 0
    assert "loop.daphne:4:" in result.stderr
    assert "a 80x80 matrix has no row" in result.stderr


def test_explain_says_why_a_loop_is_not_compiled(tmp_path):
    report = tempe(tmp_path, "explain", "for (i in 1:3000)\n  print(i);").stdout
    assert "round by round, since at line 5 `print` has an effect" in report
