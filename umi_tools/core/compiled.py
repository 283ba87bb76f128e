"""The decorators for numba kernels, which compile on first use and are cached on disk."""

from numba import njit

# Everything but the flags that assume no NaN or infinity.
_FAST = {"reassoc", "contract", "arcp", "nsz", "afn"}

kernel = njit(cache=True, fastmath=_FAST, error_model="numpy")
inline = njit(inline="always", fastmath=_FAST, error_model="numpy")
