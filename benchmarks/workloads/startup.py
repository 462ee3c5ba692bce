"""The whole life of a Python process that imports a library and fits one tiny lm.

Cold is the first process, with empty compilation caches; the warm ones find them filled.
"""

import inspect
import json
import subprocess
import sys
from functools import partial

import numpy as np

import machine
from common import Array, Call, Data, Impl, Kind, Workload
from workloads.lm import LAMBDA, lm

PROGRAM = """from __future__ import annotations
import os
import numpy as np
LAMBDA = {ridge}
{source}
X, y = np.load({folder!r} + "/X.npy"), np.load({folder!r} + "/y.npy")
{body}
print(np.asarray(beta).tolist())
print(open("/proc/self/status").read())
"""
BODIES: dict[tuple[str, Kind], str] = {
    ("numpy", "array"): "beta = lm(np, X, y)",
    ("jax", "array"): """
        import jax
        jax.config.update("jax_compilation_cache_dir", os.environ["XDG_CACHE_HOME"])
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        beta = jax.jit(lambda X, y: lm(jax.numpy, X, y))(X, y)
    """,
    ("torch.compile", "array"): """
        os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"  # see common.backend
        import ctypes, sys, torch, array_api_compat.torch as xp
        ctypes.CDLL(sys.prefix + "/lib/libsleef.so", ctypes.RTLD_GLOBAL)
        beta = torch.compile(lm)(xp, torch.from_numpy(X), torch.from_numpy(y))
    """,
    ("numba", "expert"): """
        import numba
        @numba.njit(cache=True)
        def fit(X, y):
            Z = np.ones((X.shape[0], X.shape[1] + 1))
            for j in range(X.shape[1]):
                mean, std = X[:, j].mean(), X[:, j].std()
                for i in range(X.shape[0]):
                    Z[i, j] = (X[i, j] - mean) / std
            return Z.T @ Z, Z.T @ y
        A, b = fit(X, y)
        beta = np.linalg.solve(A + LAMBDA * np.eye(len(A)), b)
    """,
    ("scikit-learn", "expert"): """
        from sklearn.linear_model import Ridge
        from sklearn.preprocessing import scale
        Z = np.column_stack([scale(X), np.ones(len(X))])
        beta = Ridge(LAMBDA, fit_intercept=False).fit(Z, y).coef_
    """,
    ("tempe", "tempe"): """
        import tempe as tp
        beta = lm(tp, tp.asarray(X), tp.asarray(y))
    """,
}


def generate(data: Data, scale: float) -> str:
    rng = np.random.default_rng(13)
    data.save(X=rng.uniform(0, 10, (1000, 10)), y=rng.uniform(0, 10, 1000))
    return "import and one lm of 1,000 x 10, whole process"


def process(body: str, data: Data) -> Call:
    script, source = data.scratch / "program.py", inspect.getsource(lm)
    script.write_text(
        PROGRAM.format(ridge=LAMBDA, source=source, folder=str(data.folder), body=inspect.cleandoc(body))
    )

    def call() -> Array:
        beta, status = subprocess.check_output([sys.executable, script], text=True).split("\n", 1)
        data.peak_rss = machine.peak_rss(status)
        return json.loads(beta)

    return call


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: lm(np, data["X"], data["y"]),
    tolerance=1e-9,
    impls=[Impl(name, kind, partial(process, body)) for (name, kind), body in BODIES.items()],
    quick=("numpy", "numba"),
)
