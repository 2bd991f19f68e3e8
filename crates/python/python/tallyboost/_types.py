"""Names for the types of arguments and results."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
FilePath: TypeAlias = str | os.PathLike[str]
#: An array, a sparse matrix, a pandas, polars or Arrow table, a dict of columns, or a file's path.
#: To score, also a dict of scalars, or a list of them.
Data: TypeAlias = Any
#: One value per row, or the name of the column that holds them.
Values: TypeAlias = Any
#: A parameter's value, or an object of a library that need not be installed.
Value: TypeAlias = Any
Params: TypeAlias = Mapping[str, Value]
#: Scores by validation set, metric and round.
History: TypeAlias = dict[str, dict[str, list[float]]]
