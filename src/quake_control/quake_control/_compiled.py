"""Calling a compiled kernel at every tick."""

from functools import partial
from typing import Any

import numpy as np
from numba import typeof


class Kernel:
    """Finds its arguments' types once, since that costs as much as a kernel of a few µs.

    Later calls are not checked. Pass each array that comes from outside through `plain`.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._entry: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is None:
            self._entry = self._kernel.compile(tuple(map(typeof, arguments)))
        return self._entry(*arguments)

    def __deepcopy__(self, _: object) -> "Kernel":
        return self


plain = partial(np.ascontiguousarray, dtype=float)
