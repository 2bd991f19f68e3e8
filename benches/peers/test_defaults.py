import unittest

from defaults import Result, report

RECORDED = {("xgboost", "default"): 1.0, ("lightgbm", "default"): 0.9, ("lightgbm", "x"): 0.8}


class Report(unittest.TestCase):
    def test_the_lowest_loss_is_bold_whoever_has_it(self):
        text = report([Result("won", 0.4, 1, 4, RECORDED), Result("lost", 0.85, 2, 4, RECORDED)])
        self.assertIn("| won | **0.4** | 1 | 0.9 |  | 0.8 | 1.0 | 4.0 |", text)
        self.assertIn("| lost | 0.85 | 1 | 0.9 |  | **0.8** | 2.0 | 4.0 |", text)

    def test_the_totals_leave_out_sets_without_a_time_for_catboost(self):
        times = (1, 4), (2, 5), (30, None)
        text = report([Result("set", 0.4, *pair, RECORDED) for pair in times])
        self.assertTrue(text.endswith("| 3 | 9 |"), text)
