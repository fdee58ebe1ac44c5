"""The kinds of array that the sprayer passes around."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Image = NDArray[np.float32]
Indices = NDArray[np.intp]
Points = NDArray[np.complex128]  # on the ground, as x + iy
