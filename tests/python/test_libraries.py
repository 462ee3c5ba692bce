"""Other libraries on Tempe arrays."""

import numpy as np
import pytest
import xarray as xr
from support import extra_memory, run_python, same

import tempe as tp

LABELLED = [
    "a * 2 + a.isel(t=0)",
    "np.sqrt(abs(a))",
    "a - a.mean('t')",
    "a.std('t', ddof=1)",
    "a.sum('x')",
    "a.max('x')",
    "a.count('x')",
    "a.transpose()",
    "a.sel(x=[30, 10])",
    "a.sel(x=slice(20, 30))",
    "a.where(a > 2)",
    "a.fillna(0).astype('float32')",
    "a.clip(1, 3).round()",
    "a.cumsum('t')",
    "a.diff('t')",
    "a.shift(t=1)",
    "a.roll(x=1)",
    "a.expand_dims(z=2)",
    "a.copy(deep=True)",
    "xr.concat([a, a], 'x')",
    "xr.dot(a.fillna(0), a.fillna(1), dim='t')",
    "a.weighted(a.x).mean('x')",
    "a.rolling(t=3, min_periods=1).mean()",
    "a.differentiate('x')",
    "np.any(a > 3)",
    "a.coarsen(t=2).mean()",
    "a.groupby(a.x > 15).sum()",
]


def evaluate(code, data):
    a = xr.DataArray(data, dims=("t", "x"), coords={"x": [10, 20, 30]})
    return eval(code, {"np": np, "xr": xr, "a": a})


@pytest.mark.parametrize("code", LABELLED)
def test_xarray_keeps_a_tempe_array(code):
    values = np.arange(18.0).reshape(6, 3) % 5
    values[1, 1] = np.nan
    same(evaluate(code, tp.asarray(values)).data, evaluate(code, values).data, rtol=1e-12)


@pytest.mark.parametrize("code", LABELLED)
def test_xarray_computes_nothing(code):
    huge = tp.arange(3.0 * 10**11).reshape(-1, 3)
    assert extra_memory(lambda: evaluate(code, huge))[1] < 10**5


def test_xarray_prints_and_converts():
    assert "Array([[" in repr(evaluate("a + 1", tp.ones((10**11, 3))))
    assert evaluate("a + 1", tp.ones((1, 3))).to_numpy().tolist() == [[2, 2, 2]]


MODELS = """
import sklearn
from sklearn import metrics, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

rng = np.random.default_rng(0)
X = rng.normal(3, [1, 2, 3, 4], (3000, 4))
y = X @ [1, -2, 0.5, 0] + rng.normal(size=3000)
labels = np.digitize(y, [-3, 1])
CASES = [
    lambda X, y, c: Ridge(solver="svd").fit(X, y).predict(X),
    lambda X, y, c: PCA(2, svd_solver="full").fit_transform(X),
    lambda X, y, c: PCA(2, svd_solver="covariance_eigh").fit(X).transform(X),
    lambda X, y, c: LinearDiscriminantAnalysis().fit(X, c).predict(X),
    lambda X, y, c: LinearDiscriminantAnalysis().fit(X, c).predict_proba(X),
    lambda X, y, c: preprocessing.StandardScaler().fit_transform(X),
    lambda X, y, c: preprocessing.MinMaxScaler().fit_transform(X),
    lambda X, y, c: preprocessing.MaxAbsScaler().fit_transform(X),
    lambda X, y, c: preprocessing.Normalizer().fit_transform(X),
    lambda X, y, c: preprocessing.LabelEncoder().fit_transform(c * 2),
    lambda X, y, c: train_test_split(X, random_state=0)[1],
    lambda X, y, c: metrics.pairwise.rbf_kernel(X[:50]),
    lambda X, y, c: metrics.confusion_matrix(c, c[::-1]),
    lambda X, y, c: metrics.r2_score(y, X[:, 0]),
    lambda X, y, c: metrics.mean_squared_error(y, X[:, 0]),
    lambda X, y, c: metrics.accuracy_score(c, c[::-1]),
    lambda X, y, c: metrics.f1_score(c, c[::-1], average="macro"),
]
for case in CASES:
    expected, arguments = case(X, y, labels), [tp.asarray(x) for x in (X, y, labels)]
    with sklearn.config_context(array_api_dispatch=True):
        actual = case(*arguments)
    assert isinstance(actual, tp.Array if np.ndim(expected) else float)
    np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-8)
    assert np.array_equal(np.asarray(arguments[0]), X)
"""


def test_scikit_learn_runs_on_tempe():
    # SciPy reads the variable when it is first imported.
    run_python(MODELS, SCIPY_ARRAY_API="1")
