"""Inputs of the kinds that fuzzing has found a parser to mishandle."""

import json

import numpy as np
import pyarrow as pa
import pytest
from seeds import classic, joined

ARRAY = {
    "zarr_format": 3,
    "node_type": "array",
    "shape": [4],
    "data_type": "uint8",
    "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}},
    "chunk_key_encoding": {"name": "default"},
    "codecs": ["bytes"],
}


def test_netcdf_variables_of_one_name(replay):
    repeated = classic("NETCDF3_CLASSIC").replace(b"\0\0\0\1v\0", b"\0\0\0\1x\0")
    assert "its header is damaged" in replay("netcdf", repeated)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [1e89]}, "is not a count"),
        ({"shape": [2.5]}, "is not a count"),
        ({"chunk_grid": {"configuration": {"chunk_shape": [1e30]}}}, "is not a count"),
        ({"fill_value": "NaN"}, "its fill value"),
        ({"fill_value": 256}, "its fill value"),
        ({"codecs": [{"name": "transpose", "configuration": {"order": [2**32]}}]}, "is not a count"),
        (
            {"codecs": [{"name": "shuffle", "configuration": {"elementsize": 2**32 + 1}}]},
            'the codec "shuffle"',
        ),
        (
            {"chunk_key_encoding": {"name": "default", "configuration": {"separator": "/../"}}},
            "the separator",
        ),
    ],
)
def test_zarr_metadata(replay, change, message):
    assert message in replay("zarr", joined("zarr.json\n" + json.dumps(ARRAY | change)))


def test_arrow_empty_strings_beyond_their_buffer(replay):
    table, sink = pa.table({"s": pa.array(["abc", "defg"], pa.large_string())}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    damaged = sink.getvalue().to_pybytes().replace(np.array([0, 3, 7]).tobytes(), np.full(3, 2**60).tobytes())
    assert "damaged" in replay("arrow", damaged)
