"""The array type used throughout."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
