"""The harness's own arithmetic and bookkeeping. Needs NumPy, but no peer."""

import math
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import numpy as np

from runs import Failure, Run, interleave, run_once
from worker import Job, peak_resident_bytes, reset_peak
from workloads import Workload, loss, materialize, synthesize

TINY = Workload(rows=50, features=20, test_rows=30)

COIN_FLIP_WORKER = """
import array, json, os, sys
job = json.load(open(sys.argv[1]))
rows = os.path.getsize(job["x_test"]) // 4 // job["features"]
open(job["predictions"], "wb").write(array.array("d", [0.5] * rows))
print(json.dumps({"seconds": job["threads"], "peak_bytes": None}))
"""


class Workloads(unittest.TestCase):
    def test_losses_have_their_textbook_values(self):
        y = np.array([1.0, 0.0])
        self.assertAlmostEqual(loss(TINY, y, np.array([0.5, 0.75])), math.log(8) / 2)
        squared = replace(TINY, objective="squared")
        self.assertAlmostEqual(loss(squared, y, np.array([2.0, 7.0])), 5)
        softmax = replace(TINY, objective="softmax", classes=3)
        rows = np.array([0.3, 0.5, 0.2, 0.25, 0.7, 0.05])
        self.assertAlmostEqual(loss(softmax, y, rows), math.log(8) / 2)

    def test_margins_and_malformed_predictions_are_refused(self):
        for predictions in [0.5], [0.5, math.nan], [-1.2, 0.5]:
            with self.assertRaises(ValueError):
                loss(TINY, np.array([1.0, 0.0]), np.array(predictions))

    def test_a_peer_takes_our_softmax_step_whatever_its_hessian(self):
        job = Job.of(replace(TINY, objective="softmax", classes=5), Path(), 1, Path())
        undamped_hessian = 3

        def step(params, damping):
            return params.learning_rate / (damping * undamped_hessian + params.reg_lambda)

        for damping in 1, 2:
            self.assertAlmostEqual(step(job.params_for(damping), damping), step(job.params, 5 / 4))
            self.assertAlmostEqual(job.params_for(damping).min_child_weight, damping * 4 / 5)
        self.assertEqual(replace(job, objective="logistic").params_for(2), job.params)

    def test_data_follows_from_the_seed(self):
        first, again, other = (np.column_stack(synthesize(99, 20, seed)) for seed in (1, 1, 2))
        self.assertTrue(np.array_equal(first, again))
        self.assertFalse(np.array_equal(first, other))


class Runs(unittest.TestCase):
    def run_script(self, script):
        with tempfile.TemporaryDirectory() as cache:
            data = materialize(TINY, Path(cache))
            return run_once(TINY, data, 3, "", [sys.executable, "-c", script])

    def test_a_worker_is_scored_from_its_predictions(self):
        run = self.run_script(COIN_FLIP_WORKER)
        self.assertEqual((run.seconds, run.peak_bytes), (3, None))
        self.assertAlmostEqual(run.loss, math.log(2))

    def test_a_worker_that_fails_or_predicts_nothing_has_no_result(self):
        self.assertEqual(self.run_script("exit('broken')"), Failure("exit status 1: broken"))
        idle = """print('{"seconds": 1, "peak_bytes": 1}')"""
        self.assertIn("FileNotFoundError", self.run_script(idle).reason)

    def test_turns_rotate_the_faster_route_stays_and_a_failure_withdraws(self):
        calls = []

        def run(route, command):
            calls.append(command)
            if calls.count("c") == 2 and command == "c":
                return Failure("broken")
            return Run(9 if route == "slow" else 1, None, 0.5, route)

        engines = {"a": {"": "a"}, "b": {"slow": "B", "fast": "b"}, "c": {"": "c"}}
        outcomes = interleave(engines, 3, run)
        self.assertEqual("".join(calls), "aBbc" + "bca" + "ab")
        self.assertEqual(outcomes["b"], [Run(1, None, 0.5, "fast")] * 3)
        self.assertEqual(outcomes["c"], Failure("broken"))

    def test_only_contenders_are_repeated_and_every_turn_is_recorded(self):
        heard = []
        outcomes = interleave(
            {name: {"": name} for name in "abc"},
            3,
            lambda _route, _command: Run(1, None, 0.5),
            lambda name, runs: heard.append(f"{name}{len(runs)}"),
            contenders=lambda: {"a", "c", "not run"},
        )
        self.assertEqual(heard, ["a1", "b1", "c1", "c2", "a2", "a3", "c3"])
        self.assertEqual([len(runs) for runs in outcomes.values()], [3, 1, 3])

    @unittest.skipUnless(sys.platform == "linux", "memory is measured on Linux")
    def test_peak_memory_counts_only_what_follows_the_reset(self):
        np.ones(200_000_000, np.uint8)
        before = reset_peak()
        np.ones(50_000_000, np.uint8)
        self.assertAlmostEqual((peak_resident_bytes() - before) / 1e6, 50, delta=5)
