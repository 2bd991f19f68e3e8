"""The scoring comparison's checks and arithmetic. Needs NumPy, but no peer."""

import sys
import unittest
from dataclasses import replace

import report
from runs import Failure, Scored
from scorer import Job, measure
from scoring import Referee, contenders

JOB = Job("model", "batch", "x", rows=2, features=1, threads=1, min_seconds=0, output="")

WORKER = """
import array, json, sys
job = json.load(open(sys.argv[2]))
open(job["output"], "wb").write(array.array("d", json.loads(sys.argv[1])))
print('{"seconds": 3}')
"""


def answering(values):
    return [sys.executable, "-c", WORKER, values]


class Scoring(unittest.TestCase):
    def test_outputs_must_agree_with_the_first(self):
        referee = Referee()
        self.assertEqual(referee.run(JOB, "", answering("[0, 1]")), Scored(3, 0))
        self.assertEqual(referee.run(JOB, "", answering("[1e-6, 1]")), Scored(3, 1e-6))
        for values in "[0, 1.001]", "[0]", "[0, NaN]":
            self.assertIsInstance(referee.run(JOB, "", answering(values)), Failure)

    def test_single_rows_answer_to_the_batch_and_shap_to_itself(self):
        referee = Referee()
        referee.run(JOB, "", answering("[0, 1]"))
        row = referee.run(replace(JOB, task="row"), "quick", answering("[0, 2]"))
        self.assertIn("differs from the first engine's by 1.0e+00", row.reason)
        self.assertEqual(referee.faults, [f"The route `quick` failed: {row.reason}"])
        shap = referee.run(replace(JOB, task="shap"), "", answering("[5, 6, 7, 8]"))
        self.assertEqual(shap, Scored(3, 0))

    def test_the_timed_call_follows_one_warm_up(self):
        outputs = iter(range(9))
        self.assertEqual(measure(lambda _: next(outputs), None, 0)[1], 1)

    def test_a_row_has_the_time_per_row_and_tree(self):
        outcomes = {
            "tallyboost": [Scored(0.002, 0)],
            "xgboost": [Scored(s, 1e-6, "r") for s in (0.009, 0.004, 0.005)],
            "hessboost": Failure("not installed"),
        }
        table = report.scoring_table("t", 1000, 100, outcomes)
        row = "| xgboost (`r`) | 5.000 | 4.000 to 9.000 | 2.50x | 5,000 | 50.00 | 1e-06 |"
        self.assertIn(row, table)
        self.assertIn("hessboost has no result: not installed", table)

    def test_a_peer_that_cannot_read_a_model_is_shown_but_is_no_fault(self):
        referee = Referee()
        refusal = referee.run(JOB, "r", [sys.executable, "-c", """print('{"refused": "sets"}')"""])
        self.assertEqual(refusal, Failure("it cannot read the model: sets", expected=True))
        self.assertEqual(referee.faults, [])
        ours = {"tallyboost": [Scored(1, 0)], "a": refusal}
        results = {"x": ours | {"b": [Scored(2, 0)]}, "y": ours | {"b": [Scored(8, 0)]}}
        text = report.summary(results, {"x": 10**9, "y": 10**9})
        self.assertIn("| x | 1.00 | cannot read it | 2.00 | 2.00x |", text)
        self.assertIn("at least 2.00x, and 4.00x by geometric mean", text)

    def test_only_peers_that_another_peer_has_beaten_stop_running(self):
        seconds = {"tallyboost": 1, "tallyboost-python": 99, "a": 10, "b": 14, "c": 16}
        outcomes = {name: [Scored(value, 0)] for name, value in seconds.items()}
        self.assertEqual(contenders(outcomes), ["tallyboost", "tallyboost-python", "a", "b"])

    def test_the_summary_has_nanoseconds_per_row_and_names_what_failed(self):
        batch = {"tallyboost": [Scored(0.002, 0)], "a": [Scored(0.005, 0)], "b": [Scored(2, 0)]}
        shap = {"tallyboost": [Scored(0.002, 0)], "a": Failure("crashed")}
        text = report.summary({"batch": batch, "shap": shap}, {"batch": 1000, "shap": 10})
        self.assertIn("| batch | 2,000 | 5,000 | 2,000,000 | 2.50x |", text)
        self.assertIn("| shap | 200,000 | no result |  | no result |", text)
        self.assertIn("no result for a on shap", text)
