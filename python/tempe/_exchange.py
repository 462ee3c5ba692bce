"""Handing elements to other libraries. None of them gets a way to change a Tempe value."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tempe import _core
from tempe._creation import DLPACK_CPU, DLPACK_CUDA

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tempe._typing import Array, DTypeLike

# NumPy asks for a buffer first, drops any exception, and then calls `__array__`. That must not start an
# interrupted computation again, so it finds the exception here, with the instruction that asked.
_refusal = threading.local()


def _request(x: Array) -> tuple[int, int, int]:
    caller = sys._getframe(1).f_back
    return id(x), id(caller), caller.f_lasti if caller else 0


def buffer(self: Array, flags: int, /) -> memoryview:
    """Computes the array, and gives a read-only view of the result."""
    _refusal.last = None
    try:
        return _core.to_numpy(self).data
    except BaseException as error:
        _refusal.last = _request(self), type(error), error.args
        raise


def release_buffer(self: Array, view: memoryview, /) -> None:
    """Without it, `numpy.frombuffer` would keep the address, and not the view that holds the memory."""


def array(self: Array, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    """Computes the array. Unless it is copied, the result is read-only."""
    if last := vars(_refusal).pop("last", None):
        request, kind, arguments = last
        if request == _request(self):
            raise kind(*arguments)
    return np.asarray(_core.to_numpy(self), dtype, copy=copy)


def dlpack(
    self: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Computes the array and exports a copy, since some libraries write even to memory marked read-only.

    With `copy=False` it exports its own memory, so marked. An array on a CUDA device stays there.
    """
    if (dl_device or dlpack_device(self))[0] == DLPACK_CUDA:
        if dl_device not in (None, dlpack_device(self)):
            raise BufferError(f"the array is on {self.device}; move it with to_device first")
        if copy is False and (max_version or (0, 0)) < (1, 0):
            raise BufferError("this version of DLPack cannot say that memory is read-only")
        return _core.to_cuda(self, copy is False).__dlpack__(max_version=max_version)
    return _core.to_numpy(self).__dlpack__(
        stream=cast("None", stream), max_version=max_version, dl_device=dl_device, copy=copy is not False
    )


def dlpack_device(self: Array, /) -> tuple[int, int]:
    """DLPack's name for the CPU, or for the CUDA device that the array was put on."""
    kind, _, number = self.device.partition(":")
    return (DLPACK_CUDA, int(number or 0)) if kind == "cuda" else (DLPACK_CPU, 0)
