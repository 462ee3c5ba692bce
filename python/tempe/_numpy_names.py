"""Which of Tempe's functions stand for one of NumPy's."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Callable

NUMPY_KEYWORDS = frozenset(["initial", "mode", "out", "where"])  # Only its functions take these of a method.
_PLAIN = (np.ndarray, np.memmap)


@functools.cache
def namesakes(function: Any) -> tuple[Callable[..., Any], ...]:
    """Tempe's functions with any of the names that NumPy has for this function."""
    home = "numpy" if isinstance(function, np.ufunc) else function.__module__
    if home not in ("numpy", "numpy.linalg", "numpy.fft", "numpy.lib.stride_tricks"):
        return ()
    names = [name for name, value in vars(sys.modules[home]).items() if value is function]
    names.sort(key=lambda name: name != function.__name__)
    owner = functools.reduce(getattr, home.split(".")[1:], sys.modules["tempe"])
    return tuple(getattr(owner, name) for name in names if hasattr(owner, name))


@functools.lru_cache(maxsize=256)
def is_plain(kind: type) -> bool:
    """Whether such values mean the same to Tempe as to NumPy. A masked array or a pandas Series does not."""
    return issubclass(kind, _core.Variable) or kind in _PLAIN or not hasattr(kind, "__array_ufunc__")
