"""Which of Tempe's functions stand for one of NumPy's."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Callable

_SYNONYMS = {"amax": "max", "amin": "min", "around": "round"}
_PLAIN = (np.ndarray, np.memmap)


@functools.cache
def namesakes(function: Any) -> tuple[Callable[..., Any], ...]:
    """Tempe's functions, and then its methods, with any of the names that NumPy has for this function."""
    home = "numpy" if isinstance(function, np.ufunc) else function.__module__
    if home not in ("numpy", "numpy.linalg", "numpy.fft"):
        return ()
    names = [
        _SYNONYMS.get(name, name) for name, value in vars(sys.modules[home]).items() if value is function
    ]
    names.sort(key=lambda name: name != function.__name__)
    tempe = sys.modules["tempe"]
    owners = [tempe, tempe.Array] if home == "numpy" else [getattr(tempe, home.removeprefix("numpy."), None)]
    return tuple(found for owner in owners for name in names if callable(found := getattr(owner, name, None)))


@functools.lru_cache(maxsize=256)
def is_plain(kind: type) -> bool:
    """Whether such values mean the same to Tempe as to NumPy. A masked array or a pandas Series does not."""
    return issubclass(kind, _core.Variable) or kind in _PLAIN or not hasattr(kind, "__array_ufunc__")
