"""The decorators for numba kernels, which compile on first use and are cached on disk."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Everything but the flags that assume no NaN or infinity.
_FAST = {"reassoc", "contract", "arcp", "nsz", "afn"}

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

kernel: _Decorator = njit(cache=True, fastmath=_FAST, error_model="numpy")
inline: _Decorator = njit(inline="always", fastmath=_FAST, error_model="numpy")
