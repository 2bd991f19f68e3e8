"""Writes the saved results into the docs. `cargo xtask bench --publish` runs this with a `Plan`."""

import json
import sys
from pathlib import Path

import chart
import scaling
import training_report
from plan import Plan
from workloads import WORKLOADS

DOCS = Path(__file__).parents[2] / "docs"
CHART = "training-speed.svg"
START = "<!-- Generated from here: cargo xtask bench --report --publish -->"
END = "<!-- Generated up to here -->"


def replace_generated(page: str, generated: str) -> str:
    """The page with new text between its markers."""
    if page.count(START) != 1 or page.count(END) != 1 or page.index(END) < page.index(START):
        raise ValueError(f"the page needs one `{START}`, and after it one `{END}`")
    before, after = page.partition(START)[0], page.partition(END)[2]
    return f"{before}{START}\n\n{generated}\n\n{END}{after}"


def main(plan: Plan) -> None:
    """Publishes all that is saved, whatever the filters, so that none can hide a result."""
    training, stress = plan.saved("training", WORKLOADS), plan.saved("scaling", scaling.STRESSED)
    if not training.records:
        sys.exit("there are no results to publish: run `cargo xtask bench --only training`")
    sections = [
        training.setting(),
        f"![Tallyboost's speed-up on each workload]({CHART})",
        training_report.markdown(training),
        *([scaling.markdown(stress), stress.setting()] if stress.records else []),
    ]
    page = DOCS / "performance.md"
    text = replace_generated(page.read_text("utf-8"), "\n\n".join(sections))
    (DOCS / CHART).write_text(chart.svg(training_report.contests(training)), "utf-8")
    page.write_text(text, "utf-8")
    print(f"wrote {page} and {DOCS / CHART}", file=sys.stderr)


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
