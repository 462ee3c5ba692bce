import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from netcdf_files import DIMS, add, load, ocean_file, times, values
from numpy.testing import assert_allclose, assert_array_equal
from support import bytes_read

import tempe as tp

EXAMPLE = Path(__file__).parents[2] / "examples" / "ocean_heat_content.py"
LAYERS = [(0, 15), (7, 33), (0, np.inf), (500, 600)]
SHAPE = (3, 6, 20, 30)
FULL = np.float64([5, 5, 10, 10, 20, 20])
TOPS = np.cumsum(FULL) - FULL
FLOOR = values(SHAPE[2:], "f8", seed=2) - 25
MASK = TOPS[:, None, None] < FLOOR
E3T = np.where(MASK, np.minimum(FULL[:, None, None], FLOOR - TOPS[:, None, None]), FULL[:, None, None])
AREA = values(SHAPE[2:], "f8", seed=3)
THETAO = values(SHAPE)


def expected(thetao=THETAO, e3t=E3T, layers=LAYERS):
    tops = TOPS[:, None, None]
    heights = [np.clip(tops + e3t, *layer) - np.clip(tops, *layer) for layer in layers]
    return np.stack([np.sum(thetao.astype("f8") * height * MASK * 4.08e6, axis=1) for height in heights])


@pytest.mark.parametrize("land", [0, 1e20, np.inf, np.nan])
def test_dry_cells_add_nothing_whatever_they_hold(land):
    thetao, e3t = np.where(MASK, THETAO, land), np.where(MASK, E3T, land)
    assert_allclose(tp.ocean.heat_content(thetao, e3t, TOPS, MASK, layers=LAYERS), expected(), rtol=1e-12)


def test_a_missing_value_spoils_only_the_layers_that_hold_it():
    thetao = THETAO.copy()
    j, i = np.argwhere(MASK[3])[0]
    thetao[1, 3, j, i] = np.nan
    ohc = tp.ocean.heat_content(thetao, E3T, TOPS, MASK, layers=LAYERS)
    assert np.argwhere(np.isnan(np.asarray(ohc))).tolist() == [[1, 1, j, i], [2, 1, j, i]]


@pytest.mark.parametrize("mask", [MASK, None])
def test_layers_that_share_their_edges_are_summed_from_bands(mask):
    layers = [(0, 7), (0, 33), (7, 33), (0, np.inf), (7, 7), (33, np.inf), (7, np.inf), (0, 7)]
    thetao, wanted = np.where(MASK, THETAO, np.nan), expected(layers=layers)
    if mask is not None:
        j, i = np.argwhere(MASK[2])[0]
        thetao[1, 2, j, i] = wanted[[1, 2, 3, 6], 1, j, i] = np.nan
    assert_allclose(tp.ocean.heat_content(thetao, E3T, TOPS, mask, layers=layers), wanted, rtol=1e-12)


def test_without_a_mask_missing_means_dry():
    thetao = np.where(MASK, THETAO, np.nan)
    ohc = tp.ocean.heat_content(
        thetao[0], FULL.astype("f4"), TOPS.astype("f4"), density=510, heat_capacity=8000
    )
    assert (ohc.dtype, ohc.dims) == (tp.float32, ("layer", None, None))
    assert_allclose(ohc, expected(e3t=FULL[:, None, None], layers=[(0, np.inf)])[:, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((THETAO[0, 0], FULL, TOPS), "must end in the axes"),
        ((THETAO, FULL[1:], TOPS), "thickness has shape 5.* 6 levels"),
        ((THETAO, FULL, TOPS, MASK, (0, 300)), "pairs of depths"),
        ((THETAO, FULL, TOPS, MASK, [(300, 0)]), "not from 300 to 0"),
        ((THETAO, FULL, TOPS, MASK, []), "at least one layer"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        tp.ocean.heat_content(*arguments)


@pytest.mark.parametrize("chunks", [(1, 1, 200, 300), (1, 4, 70, 110)])
def test_a_file_gives_the_same_bits_at_every_budget(tmp_path, chunks):
    thetao, e3t, mask = (np.tile(x, (10, 10)) for x in (THETAO, E3T.astype("f4"), MASK))
    path = ocean_file(
        tmp_path / "in.nc", np.tile(thetao, (4, 1, 1, 1)), zlib=True, complevel=1, chunksizes=chunks
    )
    mesh = tp.compute(e3t, TOPS.astype("f4"), mask)
    results = []
    for spare in (2**30, 12 * 2**20):
        with tp.config(memory=tp.memory_use().current + spare):
            ohc = tp.ocean.heat_content(tp.read(path), *mesh, layers=LAYERS)
            tp.write({"ohc": ohc, "total": ohc.sum(axis=(2, 3))}, tmp_path / "out.nc")
            del ohc
        results.append([load(tmp_path / "out.nc", name) for name in ("ohc", "total")])
    assert_allclose(results[0][0], np.tile(expected(), (1, 4, 10, 10)), rtol=1e-5, atol=1e4)
    for first, second in zip(*results, strict=True):
        assert_array_equal(first, second)
    assert tp.read(tmp_path / "out.nc", variable="ohc").dims == ("layer", "time", "j", "i")


def test_maps_means_and_anomalies_read_the_file_once(tmp_path):
    def diagnose():
        ohc = tp.ocean.heat_content(tp.read(path), FULL, TOPS, np.tile(MASK, (10, 10)), layers=LAYERS[:2])
        means = tp.stack([ohc[..., :100].mean(axis=(2, 3)), ohc.mean(axis=(2, 3))])
        tp.write(
            {"ohc": ohc, "means": means, "anomaly": ohc - ohc.mean(axis=1, keepdims=True)},
            tmp_path / "out.nc",
        )

    path = ocean_file(
        tmp_path / "in.nc", values((8, 6, 200, 300)), zlib=True, complevel=1, chunksizes=(1, 1, 200, 300)
    )
    diagnose()  # It reads kernels and libraries too.
    before = bytes_read()
    diagnose()
    assert bytes_read() - before == pytest.approx(path.stat().st_size, rel=0.1)


def run_example(*arguments):
    result = subprocess.run(
        [sys.executable, EXAMPLE, *arguments], capture_output=True, text=True, check=False
    )
    return result.stdout + result.stderr


def test_the_example_needs_no_arguments():
    assert run_example().count(" J on average") == 4


def write_model(folder, model):
    with netCDF4.Dataset(folder / "data.nc", "w") as data, netCDF4.Dataset(folder / "mesh.nc", "w") as mesh:
        add(data, "time", *times([0, 1, 2])["time"])
        if model == "CMIP5":
            add(
                data,
                "thetao",
                DIMS,
                np.where(MASK, THETAO.astype("f8") + 273.15, 1e20),
                {"units": "K"},
                fill_value=1e20,
            )
            add(data, "lev", ("lev",), TOPS + FULL / 2, {"bounds": "lev_bnds"})
            add(data, "lev_bnds", ("lev", "bnds"), np.stack([TOPS, TOPS + FULL], axis=1))
            add(mesh, "areacello", DIMS[2:], np.where(MASK[0], AREA, np.nan))
            add(mesh, "thkcello", DIMS[1:], np.where(MASK, E3T, np.nan))
            return
        add(data, "votemper" if model == "NEMO 3.4" else "toce", DIMS, THETAO * MASK)
        fields = {"tmask": MASK.astype("i1"), "tmaskutil": MASK[0].astype("i1"), "e1t": AREA, "e2t": AREA**0}
        if model == "NEMO 3.4":
            bottom = np.take_along_axis(E3T, MASK.sum(axis=0)[None] - 1, axis=0)[0]
            fields |= {"e3t_0": FULL, "gdepw_0": TOPS, "e3t_ps": bottom}
        else:
            fields |= {"e3t_1d": FULL, "gdepw_1d": TOPS, "e3t_0": E3T}
        for name, field in fields.items():
            add(mesh, name, ("t", *{1: "z", 2: "yx", 3: "zyx"}[field.ndim]), field[None])


@pytest.mark.parametrize("model", ["NEMO 3.4", "NEMO 4", "CMIP5"])
def test_the_example_reads_each_models_output(tmp_path, model):
    write_model(tmp_path, model)
    files = [tmp_path / f"{name}.nc" for name in ("data", "mesh", "out")]
    assert "7 to 33 m" in run_example(*files, "--layers", "0:15", "7:33")
    ohc = expected(layers=LAYERS[:2])
    total = np.sum(ohc * AREA, axis=(2, 3))
    for name, result in {"ohc": ohc, "total": total}.items():
        assert_allclose(load(files[2], name), result, rtol=1e-9)
        anomaly = result - result.mean(axis=1, keepdims=True)
        assert_allclose(load(files[2], f"{name}_anomaly"), anomaly, atol=1e-9 * result.max())
