"""The array type that the suite's signatures use."""

from typing import Any

from numpy.typing import NDArray

# Of doubles. NumPy's own annotations disagree on how to say so.
Array = NDArray[Any]
