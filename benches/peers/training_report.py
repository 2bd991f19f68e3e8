"""The comparison of training as Markdown: a summary for the docs, and every engine's figures."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean

from engines import OURS, PEERS
from results import Results
from runs import Failure
from standings import Contest, Measure

ENGINES = [OURS, *PEERS]
# The peers that most users know, which like `plain` follow the textbook algorithm.
USUAL = ["xgboost", "lightgbm"]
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


def mean_times(ratios: Iterable[float | None]) -> str:
    """The geometric mean as a ratio, or nothing."""
    return times(mean(list(ratios)))


def lead(contest: Contest) -> str:
    """The speed-up over the rival, and in brackets that over a faster peer with a higher loss."""
    rival, fastest = contest.rival(), contest.fastest()
    if contest.speed_up(rival) is None:
        return ""
    rougher = "" if fastest == rival else f" ({times(contest.speed_up(fastest))} {fastest})"
    return f"{times(contest.speed_up(rival))} {rival}{rougher}"


def number(value: float | None, form: str) -> str:
    """A value in this format, or nothing."""
    return "" if value is None else f"{value:{form}}"


def standings(results: Results, field: Mapping[str, Contest]) -> str:
    """Tallyboost's figures at one thread count, each beside its ratio to the peers'."""
    rows = []
    for name, contest in field.items():
        workload = results.workloads[name]
        rows.append(
            [
                name,
                f"{workload.rows:,} x {workload.features:,}",
                number(contest.seconds.get(OURS), ".2f"),
                lead(contest),
                times(contest.speed_up("xgboost")),
                number(contest.over_best("loss", USUAL), ".3f"),
                number(contest.over_best("loss", PEERS), ".3f"),
                number(contest.megabytes.get(OURS), ".0f"),
                number(contest.over_best("megabytes", PEERS), ".2f"),
            ]
        )
    held = field.values()
    means = [
        mean_times(contest.speed_up(contest.rival()) for contest in held),
        mean_times(contest.speed_up("xgboost") for contest in held),
        number(mean([contest.over_best("loss", USUAL) for contest in held]), ".3f"),
        number(mean([contest.over_best("loss", PEERS) for contest in held]), ".3f"),
        "",
        number(mean([contest.over_best("megabytes", PEERS) for contest in held]), ".2f"),
    ]
    rows.append(["Geometric mean", "", "", *(f"**{cell}**" if cell else "" for cell in means)])
    headings = ["Workload", "Rows x features", "Seconds", "Speed-up", "Over XGBoost", "Loss ratio"]
    return table([*headings, "To the lowest", "Added MB", "To the least"], rows)


def in_brief(threads: int, field: Mapping[str, Contest]) -> str:
    """The mean speed-ups at a further thread count, and the narrowest one."""
    leads = {name: contest.speed_up(contest.rival()) for name, contest in field.items()}
    over_xgboost = mean_times(contest.speed_up("xgboost") for contest in field.values())
    narrowest = min(leads, key=lambda name: leads[name] or 0)
    return (
        f"On {thread_count(threads)} the mean speed-up is {mean_times(leads.values()) or 'unknown'}"
        f" ({over_xgboost or 'unknown'} over XGBoost), and the least is"
        f" {times(leads[narrowest]) or 'unknown'}, on {narrowest}."
    )


def summary(results: Results) -> str:
    """A table for the most threads, a sentence for each other count, and any failures."""
    sections = [
        in_brief(threads, field)
        if place
        else f"On {thread_count(threads)}:\n\n{standings(results, field)}"
        for place, (threads, field) in enumerate(by_threads(contests(results)).items())
    ]
    missing = [f"No result for {failure}." for failure in results.failures(ENGINES)]
    return "\n\n".join(sections + missing)


def values(results: Results, held: Contests, measure: Measure) -> str:
    """One measure of every engine, with the best in bold."""
    heading, form = MEASURES[measure]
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
        rows.append([name, str(threads), *(cells.get(e, "") for e in ENGINES)])
    note = "\n\n† One run. The other times are medians." if measure == "seconds" else ""
    return f"### {heading}\n\n{table(['Workload', 'Threads', *ENGINES], rows)}{note}"


def markdown(results: Results) -> str:
    """The summary, and then every engine's figures."""
    held = contests(results)
    return "\n\n".join([summary(results), *(values(results, held, it) for it in MEASURES)])
