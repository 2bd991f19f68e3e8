"""From saved training results to standings, tables and the page. Needs NumPy, but no peer."""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import chart
import scaling
from page import DOCS, END, START, replace_generated
from results import Results
from runs import Failure, Run
from standings import Contest
from training_report import contests, defeats, markdown
from workloads import WORKLOADS


def ran(*seconds, loss=1.0, megabytes=10):
    return [Run(s, megabytes * 10**6, loss) for s in seconds]


class Standings(unittest.TestCase):
    def test_the_rival_is_the_fastest_peer_with_a_loss_at_most_one_percent_higher(self):
        peers = {"rough": ran(2, loss=1.011), "edge": ran(9, 3, 4, loss=1.01), "fine": ran(5)}
        contest = Contest.of({"tallyboost": ran(1), "broken": Failure("crashed"), **peers})
        self.assertEqual((contest.rival(), contest.fastest()), ("edge", "rough"))
        self.assertEqual(contest.speed_up("edge"), 4)
        self.assertIsNone(contest.speed_up("broken"))

    def test_with_no_comparable_peer_the_rival_is_the_fastest(self):
        contest = Contest.of({"tallyboost": ran(1, loss=0.5), "a": ran(3), "b": ran(2, loss=2)})
        self.assertEqual((contest.comparable(), contest.rival()), ([], "b"))

    def test_contenders_are_near_the_fastest_or_the_fastest_comparable_peer(self):
        rough = {f"rough {s}": ran(s, loss=2) for s in (4, 5, 6)}
        fine = {f"fine {s}": ran(s) for s in (8, 10, 11)}
        contenders = Contest.of({"tallyboost": ran(1)} | rough | fine).contenders()
        self.assertEqual(contenders, {"tallyboost", "rough 4", "rough 5", "fine 8", "fine 10"})


class Saved(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "results.json")

    def save(self, name, threads, workloads=WORKLOADS, version="v1", **outcomes):
        results = Results(self.path, workloads)
        for engine, outcome in outcomes.items():
            results.record(name, threads, engine, version, outcome)
        return Results(self.path, workloads)

    def test_a_later_run_replaces_only_what_it_measured(self):
        unable = Failure("no sparse input", expected=True)
        self.save("tall", 2, tallyboost=ran(5), xgboost=ran(9), bonsai=unable)
        results = self.save("tall", 2, version="v2", tallyboost=ran(3, 4))
        outcomes = {"tallyboost": ran(3, 4), "xgboost": ran(9), "bonsai": unable}
        self.assertEqual(results.outcomes("tall", 2), outcomes)
        self.assertIn("Versions: v2, v1", results.setting())
        self.assertEqual(results.failures(outcomes), [])
        row = "| tall | 2 | **3.500** | 9.000† |  |  |  |  | no sparse input |"
        self.assertIn(row, markdown(results))

    def test_results_of_a_changed_workload_are_dropped(self):
        self.save("tall", 2, xgboost=ran(9))
        self.assertFalse(Results(self.path, {"tall": replace(WORKLOADS["tall"], rows=5)}).records)

    def test_ratios_and_their_means(self):
        self.save("tall", 1, tallyboost=ran(1.8))
        self.save("wide", 1, tallyboost=ran(3.6))
        self.save("tall", 2, tallyboost=ran(1), xgboost=ran(2, megabytes=40), bonsai=ran(3))
        peers = {"xgboost": ran(36), "bonsai": ran(16, loss=0.8), "hessboost": ran(4, loss=2)}
        results = self.save("wide", 2, tallyboost=ran(2), **peers)
        for row in (
            "| tall | xgboost | 2.00x | the same | 2.00x | 1.80x | 1.000 |",
            "| wide | bonsai | 8.00x | 2.00x (hessboost) | 18.00x | 1.80x | 1.250 |",
            "| Geometric mean |  | **4.00x** | **2.00x** | **6.00x** | **1.80x** | **1.118** |",
            "| tall | 2 | **10.0** | 40.0 |  |  |  |  | **10.0** | 0.25x |  |",
        ):
            self.assertIn(row, markdown(results))
        labels = [node.text for node in ElementTree.fromstring(chart.svg(contests(results)))]
        ratios = [label for label in labels if label and label[-1] == "x" and "." in label]
        self.assertEqual(ratios, ["2.00x", "8.00x", "4.00x", "2.00x", "18.00x", "6.00x"])

        text = markdown(self.save("wide", 2, xgboost=Failure("crashed")))
        self.assertIn("| **4.00x** | **2.00x** |  | **1.80x** |", text)
        self.assertIn("No result for xgboost on wide with threads=2 (crashed)", text)

    def test_every_loss_is_listed_and_a_tie_is_not(self):
        self.save("tall", 1, tallyboost=ran(4), xgboost=ran(4, loss=0.999), bonsai=ran(9))
        peers = {"xgboost": ran(1.5, loss=0.999), "bonsai": ran(1, megabytes=9)}
        self.assertEqual(
            defeats(contests(self.save("tall", 2, tallyboost=ran(2), **peers))),
            [
                "- Seconds: tall on 2 threads, 2.000, against bonsai -50.00%, xgboost -25.00%",
                "- Test loss: tall on 2 threads and 1 thread, 1.00000, against xgboost -0.10%",
                "- Added memory, MB: tall on 2 threads, 10.0, against bonsai -10.00%",
            ],
        )

    def test_stress_is_set_against_the_expected_time(self):
        self.save("tall", 2, scaling.STRESSED, alone=ran(2), crowded=ran(2.2), busy=ran(3.6))
        self.save("rows-1e5", 2, scaling.STRESSED, alone=ran(1))
        results = self.save("rows-1e6", 2, scaling.STRESSED, alone=ran(11, megabytes=90))
        text = scaling.markdown(results)
        self.assertIn("| tall | 2.000 | 2.200 | 1.10x | 3.600 | 1.20x |", text)
        self.assertIn("| 1,000,000 | 11.000 | 11.00x | 90.0 | 9.00x |", text)


class Page(unittest.TestCase):
    def test_only_the_text_between_the_markers_changes(self):
        page = replace_generated(f"before\n{START}\nold\n{END}\nafter\n", r"new \1")
        self.assertEqual(page, f"before\n{START}\n\nnew \\1\n\n{END}\nafter\n")

    def test_missing_repeated_or_swapped_markers_are_refused(self):
        for page in "", START, END + START, START + END + END:
            with self.assertRaises(ValueError):
                replace_generated(page, "new")

    def test_the_real_page_has_its_markers(self):
        page = replace_generated((DOCS / "performance.md").read_text("utf-8"), "new")
        self.assertIn(f"{START}\n\nnew\n\n{END}", page)
