"""Carries a job's requests to the workers that hold its rows, and their replies back."""

import asyncio
import itertools
import time
import uuid
from collections.abc import Callable, Mapping, Sequence

import dask
from distributed import CancelledError, Client, KilledWorker, wait

from .. import _core
from .._dataset import Dataset
from .._errors import ClusterError
from .._sources import lacks_weights
from .._types import Params, Value
from . import _worker
from ._partitions import side_by_side

#: The most replies that one task, or the driver, merges.
FAN_IN = 4
#: Seconds between looks at whether the workers are still there. A pinned task would wait for ever.
PATIENCE = 0.5
#: A fit gives up after this many losses, since something then kills every worker that takes over.
MOST_LOSSES = 25
#: Seconds that a worker may pause for lack of memory. Dask cannot spill what it holds for a fit.
LONGEST_PAUSE = 60.0


class Cluster:
    """The rows of one fit, as a `Source`."""

    def __init__(self, client: Client, data: Dataset, validation: Mapping[str, Dataset]) -> None:
        """Starts to compute the partitions, wherever Dask sees fit."""
        self._client, self._fit = client, uuid.uuid4().hex
        self._names, self._turns = ["X", *validation], itertools.count(1)
        self._threads = self._losses = 0
        # Each fold's run finds out about a loss for itself.
        self._runs = 1
        partition = dask.delayed(_worker.dataset, pure=False)
        delayed = {
            (which, number): partition(arguments, rows._with(None, None, {}))
            for which, rows in enumerate([data, *validation.values()])
            for number, arguments in enumerate(side_by_side(rows._per_row()))
        }
        self._partitions = dict(zip(delayed, client.compute(list(delayed.values())), strict=True))
        self._homes: dict[tuple[int, int], str] = {}
        first, needs_weights = self._partitions[0, 0], lacks_weights(data, validation)
        self.header = client.submit(_worker.header, first, needs_weights).result()

    def job(self, config: Params, start: _core.Model | None) -> _core.Job:
        """As `Source.job`."""
        self._threads = config["threads"]
        self._runs = config["folds"] or 1
        self._assign()
        return _core.Job.on_cluster(self.ask, config, self._names[1:], start)

    def ask(self, request: bytes) -> list[bytes] | None:
        """The replies of all workers, or `None` after one that was lost has been replaced."""
        arguments = self._fit, next(self._turns), request, self._threads
        homes = sorted(set(self._homes.values()))
        level = [self._submit(home, _worker.answer, *arguments) for home in homes]
        while len(level) > FAN_IN:
            groups = range(0, len(level), FAN_IN)
            level = [self._submit(homes[i], _worker.merge, *level[i : i + FAN_IN]) for i in groups]
            homes = homes[::FAN_IN]
        replies = self._gather(level)
        if replies is not None and None not in replies:
            return replies
        self._note_loss()
        self._assign()
        return None

    def close(self) -> None:
        """Frees the workers' memory."""
        self._partitions.clear()
        if self._client.status == "running":
            self._client.run(_worker.forget, self._fit, on_error="ignore")

    def _assign(self) -> None:
        """Gives each partition a home: its old one if that is alive, or else where Dask has it."""
        while True:
            wait(futures := list(self._partitions.values()))
            for partition in futures:
                if partition.status in ("error", "cancelled"):
                    partition.result()
            alive, holders = self._client.nthreads(), self._client.who_has(futures)
            for place, partition in self._partitions.items():
                if self._homes.get(place) not in alive:
                    self._homes[place] = min(holders.get(partition.key, ()), default="")
            if not all(self._homes.values()):
                # The client has yet to hear that these are being computed again.
                time.sleep(PATIENCE)
            elif self._gather(self._hold()) is None:
                self._note_loss()
            else:
                return

    def _hold(self) -> list[Value]:
        def hold(place: tuple[int, int], rows: Value) -> Value:
            label = f"partition {place[1]} of {self._names[place[0]]}"
            arguments = self._fit, place, label, rows, self.header
            return self._submit(self._homes[place], _worker.hold, *arguments)

        return list(itertools.starmap(hold, self._partitions.items()))

    def _submit(self, home: str, task: Callable[..., Value], *arguments: Value) -> Value:
        return self._client.submit(task, *arguments, workers=[home], pure=False)

    def _gather(self, futures: Sequence[Value]) -> list[Value] | None:
        """The results, or `None` if a worker has gone."""

        async def results() -> Value:
            return await self._client.gather(futures, asynchronous=True)

        # The time includes the transfer, so it must grow for a large reply to arrive.
        patience, running = PATIENCE, time.monotonic()
        while True:
            try:
                return list(self._client.sync(results, callback_timeout=patience))
            except (TimeoutError, asyncio.TimeoutError):
                homes = set(self._homes.values())
                if not homes <= self._client.nthreads().keys():
                    return None
                scheduler: Value = self._client.scheduler
                paused = homes - self._client.sync(scheduler.ncores_running).keys()
                running = running if paused else time.monotonic()
                if time.monotonic() - running > LONGEST_PAUSE:
                    raise ClusterError(
                        f"worker {min(paused)} has paused for lack of memory; "
                        "give the workers more, or spread the rows over more of them"
                    ) from None
                patience *= 1.1
            except (CancelledError, KilledWorker):
                return None

    def _note_loss(self) -> None:
        self._losses += 1
        if (losses := self._losses // self._runs) > MOST_LOSSES:
            raise ClusterError(
                f"workers were lost {losses} times in one fit; do they run out of memory?"
            )
