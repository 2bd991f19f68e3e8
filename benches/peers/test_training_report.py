"""From saved training results to standings, tables and the page. Needs NumPy, but no peer."""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import scaling
from page import DOCS, END, START, replace_generated
from results import Results, setting
from runs import Failure, Run
from standings import Contest
from training_report import markdown, summary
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
        self.assertIn("with v2, v1.", setting(results.records.values()))
        self.assertEqual(results.failures(outcomes), [])
        row = "| tall | 2 | **3.500** | 9.000† |  |  |  |  | no sparse input |"
        self.assertIn(row, markdown(results))

    def test_results_of_a_changed_workload_are_dropped(self):
        self.save("tall", 2, xgboost=ran(9))
        self.assertFalse(Results(self.path, {"tall": replace(WORKLOADS["tall"], rows=5)}).records)

    def test_ratios_and_their_means(self):
        self.save("tall", 1, tallyboost=ran(2), xgboost=ran(8), bonsai=ran(1))
        self.save("wide", 1, tallyboost=ran(1), xgboost=ran(9), bonsai=ran(8))
        self.save("tall", 2, tallyboost=ran(1), xgboost=ran(2, megabytes=40), bonsai=ran(3))
        rough = ran(4, loss=2, megabytes=5)
        peers = {"xgboost": ran(36), "bonsai": ran(16, loss=0.8), "hessboost": rough}
        text = summary(self.save("wide", 2, tallyboost=ran(2), **peers))
        for part in (
            "| 1.00 | 2.00x xgboost | 2.00x | 1.000 | 1.000 | 10 | 1.00 |",
            "| 2.00 | 8.00x bonsai (2.00x hessboost) | 18.00x | 1.000 | 1.250 | 10 | 2.00 |",
            "| **4.00x** | **6.00x** | **1.000** | **1.118** |  | **1.41** |",
            "is 2.00x (6.00x over XGBoost), and the least is 0.50x, on tall.",
        ):
            self.assertIn(part, text)

        text = summary(self.save("wide", 2, xgboost=Failure("crashed")))
        self.assertIn("| **4.00x** |  |  | **1.118** |", text)
        self.assertIn("No result for xgboost on wide with threads=2 (crashed)", text)

    def test_stress_shows_its_best_and_worst_case_or_nothing(self):
        def save(name, **outcomes):
            return scaling.summary(self.save(name, 2, scaling.STRESSED, **outcomes))

        save("tall", alone=ran(2), crowded=ran(2.2), busy=ran(3.6))
        save("small", alone=ran(1), crowded=ran(1), busy=ran(1.5))
        save("rows-1e5", alone=ran(1))
        self.assertEqual(save("rows-1e6", alone=ran(11, megabytes=90)), "")
        save("letter", alone=ran(1), crowded=ran(1.3), busy=ran(1.6))
        text = save("rows-1e7", alone=ran(88, megabytes=900))
        for part in "1.00x to 1.30x", "1.50x to 1.80x", "8.00x to 11.00x the time and 9.00x to 10":
            self.assertIn(part, text)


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
