"""Writes the saved results into the docs. `cargo xtask bench --publish` runs this with a `Plan`."""

import json
import sys
from pathlib import Path

import scaling
import training_report
from plan import Plan
from results import setting
from workloads import WORKLOADS

DOCS = Path(__file__).parents[2] / "docs"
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
    sections = [training_report.summary(training)]
    sections += [scaling.summary(stress)] if stress.records else []
    sections.append(setting([*training.records.values(), *stress.records.values()]))
    page = DOCS / "performance.md"
    text = replace_generated(page.read_text("utf-8"), "\n\n".join(sections))
    page.write_text(text, "utf-8")
    print(f"wrote {page}", file=sys.stderr)


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
