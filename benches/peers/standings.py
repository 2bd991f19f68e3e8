"""Who won: the peer to compare with, the peers worth repeating, and where Tallyboost loses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Literal

from engines import OURS
from runs import Failure, Outcome

# A peer's test loss is comparable up to this multiple of Tallyboost's.
COMPARABLE = 1.01
# Noise could make a peer the fastest if its time is within this multiple of the fastest's.
CLOSE = 1.25

Measure = Literal["seconds", "loss", "megabytes"]


@dataclass(frozen=True)
class Contest:
    """The medians on one workload and thread count, of the engines that have them."""

    seconds: dict[str, float]
    loss: dict[str, float]
    megabytes: dict[str, float]

    @classmethod
    def of(cls, outcomes: Mapping[str, Outcome]) -> "Contest":
        """Leaves out failures, and memory where the system could not measure it."""
        contest = cls({}, {}, {})
        for engine, runs in outcomes.items():
            if not isinstance(runs, Failure):
                contest.seconds[engine] = median(run.seconds for run in runs)
                contest.loss[engine] = median(run.loss for run in runs)
                if peaks := [run.peak_bytes for run in runs if run.peak_bytes is not None]:
                    contest.megabytes[engine] = median(peaks) / 1e6
        return contest

    def values(self, measure: Measure) -> dict[str, float]:
        """One measure by engine."""
        return {"seconds": self.seconds, "loss": self.loss, "megabytes": self.megabytes}[measure]

    def peers(self) -> list[str]:
        """Fastest first."""
        return sorted(self.seconds.keys() - {OURS}, key=lambda peer: (self.seconds[peer], peer))

    def comparable(self) -> list[str]:
        """The peers whose loss is at most 1% above ours, fastest first."""
        limit = self.loss.get(OURS, 0) * COMPARABLE
        return [peer for peer in self.peers() if self.loss[peer] <= limit]

    def fastest(self) -> str | None:
        """The fastest peer at any loss."""
        return next(iter(self.peers()), None)

    def rival(self) -> str | None:
        """The fastest peer at a comparable loss. If there is none, the hardest to beat on time."""
        return next(iter(self.comparable()), self.fastest())

    def ratio(self, measure: Measure, top: str | None, bottom: str | None) -> float | None:
        """One engine's value over another's, if both have one."""
        values = self.values(measure)
        if top is None or bottom is None or top not in values or not values.get(bottom):
            return None
        return values[top] / values[bottom]

    def speed_up(self, peer: str | None) -> float | None:
        """A peer's time over ours."""
        return self.ratio("seconds", peer, OURS)

    def contenders(self) -> set[str]:
        """Tallyboost, and the peers near the fastest one or near the fastest comparable one."""
        return {OURS} | {
            peer
            for field in (self.peers(), self.comparable())
            for peer in field
            if self.seconds[peer] <= CLOSE * self.seconds[field[0]]
        }

    def over_best(self, measure: Measure, peers: Iterable[str]) -> float | None:
        """Our value over the lowest that these peers have."""
        values = self.values(measure)
        best = min(filter(values.__contains__, peers), key=values.__getitem__, default=None)
        return self.ratio(measure, OURS, best)
