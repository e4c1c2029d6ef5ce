"""How the inner loops are compiled."""

from numba import njit

# No divisor here can be zero, and checking each one stops loops from being vectorised.
compiled = njit(cache=True, fastmath=True, error_model="numpy")
