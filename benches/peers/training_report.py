"""The comparison of training as Markdown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import geometric_mean

from engines import OURS, PEERS
from results import Results
from runs import Failure
from standings import Contest, Measure

ENGINES = [OURS, *PEERS]
# Each measure's heading, and the format of its values.
MEASURES: dict[Measure, tuple[str, str]] = {
    "seconds": ("Seconds", ".3f"),
    "loss": ("Test loss", ".5f"),
    "megabytes": ("Added memory, MB", ".1f"),
}
Contests = Mapping[tuple[str, int], Contest]


def contests(results: Results) -> Contests:
    """By workload and thread count: the workloads in order, and the most threads first."""
    counts = sorted({threads for _, threads, _ in results.records}, reverse=True)
    return {
        (name, threads): Contest.of(outcomes)
        for name in results.workloads
        for threads in counts
        if (outcomes := results.outcomes(name, threads))
    }


def by_threads(held: Contests) -> dict[int, dict[str, Contest]]:
    """The same contests by thread count, then by workload."""
    counts = sorted({threads for _, threads in held}, reverse=True)
    return {n: {name: c for (name, threads), c in held.items() if threads == n} for n in counts}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Columns after the first few hold numbers."""
    rule = ["---"] * text_columns + ["--:"] * (len(headings) - text_columns)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows))


def times(ratio: float | None) -> str:
    """A ratio such as `2.50x`, or nothing."""
    return "" if ratio is None else f"{ratio:.2f}x"


def mean(ratios: Sequence[float | None]) -> float | None:
    """The geometric mean. A gap leaves it out, so that a failure cannot improve it."""
    known = [ratio for ratio in ratios if ratio]
    return geometric_mean(known) if known and len(known) == len(ratios) else None


def thread_count(threads: int) -> str:
    """`1 thread`, `2 threads` and so on."""
    return f"{threads} thread{'s' * (threads != 1)}"


def speed_ups(threads: int, field: Mapping[str, Contest], alone: Mapping[str, Contest]) -> str:
    """The ratios at one thread count. `alone` has the contests on one thread."""

    def over_one_thread(name: str, contest: Contest) -> float | None:
        one = alone[name].seconds.get(OURS) if name in alone else None
        return one / contest.seconds[OURS] if one and OURS in contest.seconds else None

    columns: dict[str, Callable[[str, Contest], float | None]] = {
        "Over that peer": lambda _, c: c.speed_up(c.rival()),
        "Over the fastest at any loss": lambda _, c: c.speed_up(c.fastest()),
        "Over XGBoost": lambda _, c: c.speed_up("xgboost"),
        **({"Over 1 thread": over_one_thread} if threads > 1 and alone else {}),
    }
    rows, losses = [], [c.ratio("loss", OURS, c.rival()) for c in field.values()]
    for (name, contest), loss in zip(field.items(), losses, strict=True):
        rival, fastest = contest.rival(), contest.fastest()
        first, any_loss, *rest = (times(column(name, contest)) for column in columns.values())
        any_loss = "the same" if any_loss and fastest == rival else any_loss
        any_loss += f" ({fastest})" if fastest != rival else ""
        peer = f"none, so {rival}" if loss and not contest.comparable() else rival or ""
        rows.append([name, peer, first, any_loss, *rest, f"{loss:.3f}" if loss else ""])
    means = (times(mean([column(*pair) for pair in field.items()])) for column in columns.values())
    loss = mean(losses)
    cells = [*means, f"{loss:.3f}" if loss else ""]
    rows.append(["Geometric mean", "", *(f"**{cell}**" if cell else "" for cell in cells)])
    headings = ["Workload", "Fastest at a comparable loss", *columns, "Loss over that peer's"]
    return f"### Speed-up on {thread_count(threads)}\n\n{table(headings, rows, 2)}"


def values(results: Results, held: Contests, measure: Measure) -> str:
    """One measure of every engine, with the best in bold."""
    heading, form = MEASURES[measure]
    against = {"Over XGBoost's": "xgboost", "Over LightGBM's": "lightgbm"}
    against = against if measure == "megabytes" else {}
    rows = []
    for (name, threads), contest in held.items():
        known, outcomes = contest.values(measure), results.outcomes(name, threads)
        cells = {engine: f"{value:{form}}" for engine, value in known.items()}
        cells |= {e: f"**{cells[e]}**" for e in known if known[e] == min(known.values())}
        for engine, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                cells[engine] = outcome.reason if outcome.expected else "failed"
            elif measure == "seconds" and len(outcome) == 1:
                cells[engine] += "†"
        ratios = (times(contest.ratio(measure, OURS, peer)) for peer in against.values())
        rows.append([name, str(threads), *(cells.get(e, "") for e in ENGINES), *ratios])
    note = "\n\n† One run. The other times are medians." if measure == "seconds" else ""
    return f"### {heading}\n\n{table(['Workload', 'Threads', *ENGINES, *against], rows)}{note}"


def defeats(held: Contests) -> list[str]:
    """A line for each measure and workload on which a peer is better, by any margin."""
    found: dict[tuple[str, str, str], list[str]] = {}
    for measure, (heading, form) in MEASURES.items():
        for (name, threads), contest in held.items():
            known = contest.values(measure)
            peers = [f"{p} {known[p] / known[OURS] - 1:.2%}" for p in contest.winners(measure)]
            if peers:
                detail = f"{known[OURS]:{form}}, against {', '.join(peers)}"
                found.setdefault((heading, name, detail), []).append(thread_count(threads))
    return [
        f"- {heading}: {name} on {' and '.join(counts)}, {detail}"
        for (heading, name, detail), counts in found.items()
    ]


def markdown(results: Results) -> str:
    """Speed-ups, losses to peers, and then every figure."""
    held = contests(results)
    fields = by_threads(held)
    missing = [f"- No result for {failure}" for failure in results.failures(ENGINES)]
    sections = [
        *(speed_ups(threads, field, fields.get(1, {})) for threads, field in fields.items()),
        "### Losses to a peer",
        "\n".join(defeats(held) + missing) or "None among these results.",
        *(values(results, held, measure) for measure in MEASURES),
    ]
    return "\n\n".join(sections)
