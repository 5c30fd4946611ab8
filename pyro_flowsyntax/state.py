"""What `to_state` gives and `from_state` takes: values for JSON, and plain arrays by name."""

from typing import Any

import numpy as np

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]
State = tuple[Json, Arrays]


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names start with `prefix`, without it."""
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}
