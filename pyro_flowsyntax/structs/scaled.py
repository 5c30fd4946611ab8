"""Vectors of probabilities, each times its own power of two.

That keeps long sentences in range without a logarithm or an exponential in any inner loop.
"""

import math

import numpy as np

from .compiled import helper

NOTHING = -(2**40)  # the exponent of a vector of zeros
SMALLEST = 1e-140  # Smaller entries become 0, since denormal products are slow.
_REACH = 600
_POWERS = np.concatenate([[0.0], 2.0 ** np.arange(1 - _REACH, _REACH + 1)])


@helper
def power(exponent: int) -> float:
    """Return 2 to this power, or 0 if that is too small to matter."""
    return _POWERS[min(max(exponent, -_REACH), _REACH) + _REACH]


@helper
def scale_of(mass: float, exponent: int) -> tuple[float, int]:
    """Return the factor that brings a vector with this sum near 1, and its new exponent."""
    if mass < 1e-290:
        return 0.0, NOTHING
    _, shift = math.frexp(mass)
    return math.ldexp(1.0, -shift), exponent + shift


@helper
def rescale(vector: np.ndarray, exponent: int) -> int:
    """Bring the vector's sum near 1, in place, and return its new exponent."""
    mass = 0.0
    for k in range(len(vector)):
        mass += vector[k]
    factor, exponent = scale_of(mass, exponent)
    for k in range(len(vector)):
        value = vector[k] * factor
        vector[k] = 0.0 if value < SMALLEST else value
    return exponent
