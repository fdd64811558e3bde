"""Array types, and the array namespace that the memory model is written against.

`numpy`, `pytensor.tensor` and `SCALAR_NAMESPACE` all provide the functions that the model calls, so replay,
the planner, the PyMC fit and the scheduling of a single answer share one implementation.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = Any
"""A number, a NumPy array or a PyTensor tensor. Arguments broadcast against each other."""
type ArrayNamespace = Any
"""`numpy`, `pytensor.tensor` or `SCALAR_NAMESPACE`."""
type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]

SCALAR_NAMESPACE: ArrayNamespace = SimpleNamespace(
    exp=math.exp,
    expm1=math.expm1,
    log=math.log,
    log1p=math.log1p,
    # These avoid the overhead of the variadic built-ins `max` and `min`.
    maximum=lambda left, right: right if left < right else left,
    minimum=lambda left, right: right if left > right else left,
    where=lambda condition, if_true, if_false: if_true if condition else if_false,
)
"""The namespace for Python scalars, which avoids NumPy's overhead per call."""
