import unittest

from defaults import Result, report


def result(loss, is_ranking=False, seconds=1.0):
    recorded = {("xgboost", "default"): 1.0, ("lightgbm", "default"): 0.9, ("lightgbm", "x"): 0.8}
    return Result("set", is_ranking, loss, seconds, 4.0, recorded)


class Verdicts(unittest.TestCase):
    def test_targets_that_are_met(self):
        text = report([result(0.4), result(0.82), result(0.905, is_ranking=True)])
        self.assertNotIn("missed", text)
        self.assertIn("| 0.716 |", text)

    def test_each_target_can_be_missed(self):
        self.assertEqual(report([result(0.95, seconds=2.1)]).count("missed"), 4)
