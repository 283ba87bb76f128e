"""The decorators for numba kernels, which compile on first use and are cached on disk."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Everything but the flags that assume no NaN or infinity.
_FAST = {"reassoc", "contract", "arcp", "nsz", "afn"}

_Function = Callable[..., Any]


def kernel(function: _Function) -> _Function:
    try:
        return njit(function, cache=True, fastmath=_FAST, error_model="numpy")
    except RuntimeError:  # Numba has no folder that it may write to, as in a read-only container.
        return njit(function, fastmath=_FAST, error_model="numpy")


# For all that kernels call. A separate function is compiled twice, and rounds differently when it comes from the cache.
inline: Callable[[_Function], _Function] = njit(inline="always", fastmath=_FAST, error_model="numpy")
