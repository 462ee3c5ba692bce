"""Handing elements to other libraries. None of them gets a way to change a Tempe value."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from tempe import _core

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
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Computes the array and exports a copy, since some libraries write even to memory marked read-only.

    With `copy=False` it exports its own memory, so marked.
    """
    return _core.to_numpy(self).__dlpack__(
        stream=stream, max_version=max_version, dl_device=dl_device, copy=copy is not False
    )


def dlpack_device(self: Array, /) -> tuple[int, int]:
    """DLPack's name for the CPU."""
    return 1, 0
