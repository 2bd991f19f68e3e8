"""Exceptions and warnings. Faults of the file system are the usual `OSError`s."""

import inspect
import os
import warnings
from pathlib import Path

_FOLDER = f"{Path(__file__).parent}{os.sep}"


class TallyError(Exception):
    """The base of this package's exceptions."""


class DataError(TallyError, ValueError):
    """The data is malformed, ambiguous, or not what the model needs."""


class ParameterError(TallyError, ValueError):
    """A parameter is unknown, out of range, or at odds with another or with the data."""


class ModelError(TallyError, ValueError):
    """A model file cannot be read, or a format cannot hold the model."""


class TrainingError(TallyError, ArithmeticError):
    """A gradient, leaf or metric is no longer a number."""


class ClusterError(TallyError, RuntimeError):
    """The workers of a cluster have failed for good."""


class DeviceError(TallyError, RuntimeError):
    """The GPU cannot be opened, cannot hold the rows, or has failed."""


class TallyWarning(UserWarning):
    """A doubt about work that still went ahead."""


def warn(message: str) -> None:
    """Warns at the nearest line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TallyWarning, stacklevel=level)
