import unittest

from defaults import Fit, Result, report, report_of_best

RECORDED = {"tallyboost": 4.0, "without_column": 0.1, "catboost": 2.0, "lightgbm": 1.0}


def result(name, loss, told=None, catboost_seconds=None):
    auto, best = Fit(loss, 1.0, 2.0, 5.0), Fit(loss / 2, 4.0, 6.0, 10.0)
    return Result(name, auto, best, told, catboost_seconds, RECORDED)


class Report(unittest.TestCase):
    def test_only_other_libraries_count_as_peers(self):
        text = report([result("later", 0.5, 2.0, 4.0), result("new", 2.0, 2.0)], [])
        self.assertIn("| later | 0.500 | 2.000 | 0.250 | 0.125 | 0.25 |", text)
        self.assertIn("| **2 shifted sets** | 1.000 | 2.000 | 0.500 | 0.250 | 0.25 |", text)

    def test_shuffled_sets_show_their_extremes_without_the_noiseless_one(self):
        losses = {"anneal": 99.0, "worst": 4.0, "middle": 2.0, "best": 1.0}
        text = report([], [result(*pair) for pair in losses.items()])
        titles = [line.split(" | ")[0] for line in text.splitlines()[2:]]
        self.assertEqual(titles, ["| best", "| worst", "| **4 shuffled sets**"])
        self.assertTrue(text.endswith("| 2.000 |  | 1.000 | 0.500 |  |"), text)

    def test_best_is_compared_with_auto_and_a_tie_is_no_win(self):
        losses = {"anneal": 0.1, "tie": 2.0, "win": 0.5}
        text = report_of_best([], [result(*pair) for pair in losses.items()])
        self.assertIn(
            "| **2 shuffled sets** | 0.500 | 0.500 | 4.0 | 6.0 | 3.0 | 10.0 | 2.0 |", text
        )
        self.assertIn("on 1 of 2 shuffled", text)
