import os
import threading

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import zarr
from netcdf_files import add, load, ocean_file, save, values
from numpy.testing import assert_allclose, assert_array_equal

import tempe as tp

SHAPE = (3, 5, 37, 41)
KEYS = [np.s_[...], np.s_[1], np.s_[:, 1:4, 3:30:7, 5:], np.s_[::2, ::-1, 11, ::3], np.s_[2, 4, 36, 40]]
LAYOUTS = {
    "classic": {"format": "NETCDF3_CLASSIC"},
    "offset": {"format": "NETCDF3_64BIT_OFFSET"},
    "data": {"format": "NETCDF3_64BIT_DATA"},
    "chunks": {},
    "ragged": {"zlib": True, "chunksizes": (2, 3, 16, 20)},
    "unshuffled": {"zlib": True, "shuffle": False},
    "checksum": {"zlib": True, "fletcher32": True},
    "zstd": {"compression": "zstd"},
    "blosc": {"compression": "blosc_lz4"},
    "szip": {"compression": "szip"},
}


def assert_reads(path, expected, variable=None):
    for key in KEYS:
        assert_array_equal(np.asarray(tp.read(path, variable=variable)[key]), expected[key])
    assert tp.read(path, variable=variable).dtype == expected.dtype.newbyteorder("=")


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_values(tmp_path, layout, dtype):
    data = values(SHAPE, "i1").astype(dtype)
    assert_reads(ocean_file(tmp_path / "a.nc", data, **LAYOUTS[layout]), data)


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "shuffle": True}, {"compression": "lzf"}])
@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "u4", ">f4", "i8", ">f8"])
def test_plain_hdf5_in_a_group_behind_a_user_block(tmp_path, dtype, options):
    data = (values(SHAPE) - 10).clip(0).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=1024) as file:
        file.create_dataset("run/x", data=data, **options)
    assert_reads(tmp_path / "a.h5", data, "run/x")
    assert tp.read(tmp_path / "a.h5").shape == SHAPE


@pytest.mark.parametrize("unlimited", [(), (0,), (2,), (1, 3)])
def test_every_index_of_chunks(tmp_path, unlimited):
    data = values(SHAPE)
    limits = [None if axis in unlimited else size + 20 for axis, size in enumerate(SHAPE)]
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        file.create_dataset("x", data=data, chunks=(1, 2, 10, 16), maxshape=limits, compression="gzip")
    assert_reads(tmp_path / "a.h5", data)


def test_half_floats_scalars_and_skipped_filters(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["half"], file["one"], file["none"] = values(SHAPE, "f2"), 2.5, np.zeros((0, 3))
        x = file.create_dataset("x", (8,), "i4", chunks=(4,), compression="gzip", fillvalue=7)
        x.id.write_direct_chunk((0,), np.arange(4, dtype="i4").tobytes(), filter_mask=1)
    assert_reads(tmp_path / "a.h5", values(SHAPE, "f2").astype("f4"), "half")
    assert float(tp.read(tmp_path / "a.h5", variable="one")) == 2.5
    assert tp.read(tmp_path / "a.h5", variable="none").compute().shape == (0, 3)
    assert tp.read(tmp_path / "a.h5", variable="x").tolist() == [0, 1, 2, 3, 7, 7, 7, 7]


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_large_plain_variables_and_a_lone_record_variable(tmp_path, format):
    data = values((3, 5, 201, 303), "i2")
    for dims in (None, ("a", "b", "c", "d")):
        assert_reads(save(tmp_path / "a.nc", data, dims=dims, format=format), data)
    assert (
        tp.read(save(tmp_path / "b.nc", data[:, 0, 0, :3], format=format)).tolist()
        == data[:, 0, 0, :3].tolist()
    )


ZARRS = {
    "2": {"zarr_format": 2},
    "2 blosc": {"zarr_format": 2, "compressors": {"id": "blosc", "cname": "lz4"}},
    "2 columns": {"zarr_format": 2, "order": "F", "compressors": None},
    "2 zlib": {
        "zarr_format": 2,
        "compressors": {"id": "zlib"},
        "filters": [numcodecs.Shuffle(4)],
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    },
    "3": {},
    "3 gzip": {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()]},
    "3 turned": {
        "filters": [zarr.codecs.TransposeCodec(order=(2, 0, 3, 1))],
        "serializer": zarr.codecs.BytesCodec(endian="big"),
    },
    "3 shards": {"shards": (2, 6, 32, 40)},
}


@pytest.mark.parametrize("kind", ZARRS)
def test_zarr_with_chunks_that_were_never_written(tmp_path, kind):
    data = values(SHAPE)
    data[:, :, :16] = 0
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=SHAPE, dtype="f4", chunks=(2, 3, 16, 20), **ZARRS[kind])[...] = data
    assert_reads(path, data)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_as_xarray_writes_it(tmp_path, version):
    import xarray as xr

    data = np.where(values(SHAPE) > 20, values(SHAPE), np.nan)
    with xr.open_dataset(ocean_file(tmp_path / "a.nc", data)) as dataset:
        dataset["packed"] = dataset.x
        encoding = {
            "x": {"_FillValue": 1e20},
            "packed": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1},
        }
        dataset.to_zarr(tmp_path / "a.zarr", zarr_format=version, encoding=encoding, consolidated=False)
    assert_reads(tmp_path / "a.zarr", data, "x")
    assert_allclose(np.asarray(tp.read(tmp_path / "a.zarr", variable="packed")), data, atol=0.006)


NAN = np.nan


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize(
    ("stored", "attrs", "expected"),
    [
        (np.float32([1, 1e20]), {"_FillValue": np.float32(1e20)}, np.float32([1, NAN])),
        (np.float32([1, 1e20]), {"missing_value": np.float64(1e20)}, np.float32([1, NAN])),
        (np.float32([1, 2, 3]), {"missing_value": np.float32([1, 3])}, np.float32([NAN, 2, NAN])),
        (np.float32([1, 9.969209968386869e36]), {}, np.float32([1, NAN])),
        (np.float64([1, 2, 3]), {"valid_range": [1.5, 2.5]}, np.float64([NAN, 2, NAN])),
        (np.int16([1, 2, 3]), {"valid_min": np.int16(2)}, np.float32([NAN, 2, 3])),
        (np.int32([1, 2, 2**24 + 1]), {"_FillValue": np.int32(2)}, np.float64([1, NAN, 2**24 + 1])),
        (np.int16([1, -32767]), {}, np.int16([1, -32767])),
        (np.int16([1, -32767]), {"scale_factor": np.float32(0.5)}, np.float32([0.5, NAN])),
        (np.int16([1, 4]), {"scale_factor": 0.5, "add_offset": 3.0, "valid_max": 3}, np.float64([3.5, NAN])),
        (np.int16([1, 40]), {"scale_factor": 0.5, "valid_range": [0.5, 10.5]}, np.float64([0.5, NAN])),
        (np.int8([1, -127]), {"scale_factor": np.float32(0.5)}, np.float32([0.5, -63.5])),
        (np.int8([1, -2]), {"_Unsigned": "true"}, np.uint8([1, 254])),
        (np.int8([-1, -2]), {"_Unsigned": "true", "_FillValue": np.int8(-1)}, np.float32([NAN, 254])),
    ],
)
@pytest.mark.filterwarnings("ignore:.*cannot be safely cast")
def test_missing_and_packed_values(tmp_path, format, stored, attrs, expected):
    others = {name: value for name, value in attrs.items() if name != "_FillValue"}
    path = save(tmp_path / "a.nc", stored, others, format=format, fill_value=attrs.get("_FillValue"))
    assert_array_equal(np.asarray(tp.read(path)), expected, strict=True)


def test_what_was_never_written_is_missing(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        add(file, "longer", ("time", "i"), values((5, 4)))
        file.createVariable("x", "f4", ("time", "i"), zlib=True)[1, :2] = 7
        file.createVariable("never", "f8", ("i",))
        file.createVariable("unfilled", "f4", ("time", "i"), chunksizes=(3, 4), fill_value=False)[:2] = 7
    for name in ("x", "never", "unfilled"):
        assert_array_equal(
            np.asarray(tp.read(tmp_path / "a.nc", variable=name)), load(tmp_path / "a.nc", name)
        )


def test_a_variable_with_the_name_of_its_first_dimension_has_all_of_them(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("layer", 2)
        file.createDimension("node", None)
        file.createVariable("layer", "f4", ("layer", "node"))[:] = values((2, 3))
        file.createVariable("x", "f4", ("node",))[:2] = 7
    assert tp.read(tmp_path / "a.nc", variable="layer").dims == ("layer", "node")
    assert_array_equal(np.asarray(tp.read(tmp_path / "a.nc", variable="x")), [7, 7, NAN])


def test_fortrans_text_loses_its_padding(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        padded = h5py.h5t.FORTRAN_S1.copy()
        padded.set_size(8)
        space = h5py.h5s.create(h5py.h5s.SCALAR)
        units = h5py.h5a.create(file.create_dataset("x", data=[1.0]).id, b"units", padded, space)
        units.write(np.array(b"m s-1   "), mtype=padded)
    assert tp.read(tmp_path / "a.h5").attrs == {"units": "m s-1"}


def test_a_wrong_name_gets_the_list(tmp_path):
    path = ocean_file(tmp_path / "a.nc", values(SHAPE))
    with pytest.raises(ValueError, match=r'a\.nc has no variable "j"; it has x, time, time_bnds, lev'):
        tp.read(path, variable="j")
    with netCDF4.Dataset(path, "a") as file:
        add(file, "so", ("lev",), values(5))
        add(file, "title", ("lev",), np.array(list("ocean"), "S1"))
    with pytest.raises(ValueError, match=r"a\.nc has several variables, so name one of x, so$"):
        tp.read(path)
    with pytest.raises(TypeError, match="does not hold real numbers"):
        tp.read(path, variable="title")


@pytest.mark.parametrize("layout", ["classic", "ragged"])
@pytest.mark.parametrize("kept", [0.002, 0.5, 0.9999])
def test_a_truncated_file_is_refused(tmp_path, layout, kept):
    path = ocean_file(tmp_path / "a.nc", values(SHAPE), **LAYOUTS[layout])
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(OSError, match=r"a\.nc: it is truncated"):
        tp.read(path)


@pytest.mark.parametrize(
    ("options", "cause"), [({"zlib": True}, "does not inflate"), ({"fletcher32": True}, "fails its checksum")]
)
def test_a_damaged_chunk_is_named_and_the_others_are_read(tmp_path, options, cause):
    path = save(tmp_path / "a.nc", values(SHAPE), chunksizes=(1, 5, 37, 41), **options)
    with h5py.File(path) as file:
        offset = file["x"].id.get_chunk_info(2).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 100)
        file.write(bytes(50))
    assert_array_equal(np.asarray(tp.read(path)[:2]), values(SHAPE)[:2])
    with pytest.raises(OSError, match=rf'a\.nc: the chunk of "x" at \[2, 0, 0, 0\] {cause}'):
        tp.read(path).compute()


def test_a_damaged_header_gives_an_error_or_an_array(tmp_path):
    clean = ocean_file(tmp_path / "a.nc", values((2, 2, 3, 3)), format="NETCDF3_CLASSIC").read_bytes()
    refused = 0
    for position in range(0, 600, 3):
        path = tmp_path / f"{position}.nc"
        path.write_bytes(clean[:position] + b"\xff" + clean[position + 1 :])
        try:
            tp.read(path, variable="x").compute()
        except (OSError, ValueError):
            refused += 1
    assert 50 < refused < 200


@pytest.mark.parametrize(("start", "cause"), [(b"", "empty"), (b"\x1f\x8b", "gzip"), (b"<html>", "<html>")])
def test_other_files_are_told_apart(tmp_path, start, cause):
    (tmp_path / "a.nc").write_bytes(start)
    with pytest.raises(OSError, match=rf"a\.nc: .*{cause}"):
        tp.read(tmp_path / "a.nc")


def test_a_path_is_only_a_path(tmp_path, monkeypatch):
    (tmp_path / "file:").mkdir()
    save(tmp_path / "a.nc", values(4)).rename(tmp_path / "file:" / "#mode=zarr.nc")
    monkeypatch.chdir(tmp_path)
    assert_array_equal(np.asarray(tp.read("file://#mode=zarr.nc")), values(4))


def test_other_files_are_never_opened_for_a_file(tmp_path):
    save(tmp_path / "other.nc", values(4))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(str(tmp_path / "other.nc"), "x")
        file.create_dataset("x", (4,), "u1", external=[(tmp_path / "other.nc", 0, 4)])
    with pytest.raises(ValueError, match="no variable"):
        tp.read(tmp_path / "a.h5", variable="linked")
    with pytest.raises(OSError, match="lie in other files"):
        tp.read(tmp_path / "a.h5", variable="x")


def test_a_chunk_that_does_not_fit_says_what_it_needs(tmp_path):
    path = save(tmp_path / "a.nc", np.zeros((1, 1024, 1024), "f4"), zlib=True, chunksizes=(1, 1024, 1024))
    with tp.config(memory=tp.memory_use().current + 2**21), pytest.raises(MemoryError, match=r"need.* MiB"):
        tp.read(path)[0, 0].compute()


def test_a_file_that_changes_gives_its_old_contents_or_an_error(tmp_path):
    path = save(tmp_path / "a.nc", values(SHAPE))
    x = tp.read(path)
    save(tmp_path / "b.nc", values(7)).replace(path)
    assert_array_equal(np.asarray(x), values(SHAPE))
    x = tp.read(path)
    with netCDF4.Dataset(path, "a") as file:
        file["x"][0] = 1
    with pytest.raises(OSError, match="changed"):
        x.compute()
    store = zarr.create_array(tmp_path / "a.zarr", data=values(8), chunks=(4,))
    x = tp.read(tmp_path / "a.zarr")
    store[5] = 1
    with pytest.raises(OSError, match="changed"):
        x.compute()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_lives_with_other_readers_threads_and_forks(tmp_path):
    path = ocean_file(tmp_path / "a.nc", values(SHAPE), zlib=True)
    same = []

    def check():
        same.extend(np.array_equal(np.asarray(tp.read(path)), values(SHAPE)) for _ in range(10))

    with netCDF4.Dataset(path) as theirs, h5py.File(path) as plain:
        threads = [threading.Thread(target=check) for _ in range(3)]
        for thread in threads:
            thread.start()
        if (child := os.fork()) == 0:
            check()
            os._exit(0 if all(same) else 1)
        for thread in threads:
            thread.join()
        assert_array_equal(theirs["x"][...], plain["x"][...])
    assert os.waitpid(child, 0)[1] == 0
    assert same == [True] * 30
