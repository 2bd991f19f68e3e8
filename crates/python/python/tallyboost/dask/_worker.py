"""The tasks that run on Dask's workers.

Their state is no task's result, or Dask would move it, spill it and compute it again. The driver
pins each task to its worker.
"""

import threading
from dataclasses import dataclass, field

from distributed import get_worker

from .. import _core
from .._dataset import Dataset, Header
from .._types import Value


@dataclass
class _State:
    worker: _core.Worker = field(default_factory=_core.Worker)
    held: set[tuple[int, int]] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)
    #: The number of the last request.
    turn: int = 0


#: By fit and by worker, since several may share a process.
_STATES: dict[tuple[str, str], _State] = {}


def dataset(arguments: dict[str, Value], empty: Dataset) -> Dataset:
    """One partition of a set, from what has a value per row and a data set that has the rest."""
    roles = {"group" if name == "qid" else name: values for name, values in arguments.items()}
    return empty._with(roles.pop("X"), roles.pop("y"), roles)


def header(rows: Dataset, needs_weights: bool) -> Header:
    """What the first partition calls things."""
    return (rows._weighted() if needs_weights else rows)._for_training(1)[1]


def hold(fit: str, place: tuple[int, int], label: str, rows: Dataset, names: Header) -> None:
    """Takes on the partition with this set and number, unless it is here already."""
    state = _STATES.setdefault((fit, get_worker().address), _State())
    with state.lock:
        if place not in state.held:
            state.worker.add(*place, rows._like(label, names, 1))
            state.held.add(place)


def answer(fit: str, turn: int, request: bytes, threads: int) -> bytes | None:
    """The reply of this worker's partitions, or `None` if their state is lost."""
    worker = get_worker()
    state = _STATES.get((fit, worker.address))
    if state is None:
        return None
    with state.lock:
        # Dask runs a task again if its result is lost, but a request must not be obeyed twice.
        if turn <= state.turn:
            return None
        state.turn = turn
        return state.worker.answer(request, threads or worker.state.nthreads)


def merge(*replies: bytes | None) -> bytes | None:
    """One reply for several, or `None` if any is."""
    present = [reply for reply in replies if reply is not None]
    return _core.merge_replies(present) if len(present) == len(replies) else None


def forget(fit: str, dask_worker: Value) -> None:
    """Frees what a fit held."""
    _STATES.pop((fit, dask_worker.address), None)
