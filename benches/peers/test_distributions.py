import unittest
from math import log
from statistics import NormalDist

import numpy as np

from distributions import Fit, Result, negative_log_likelihood, report


class Distributions(unittest.TestCase):
    def test_the_loss_is_that_of_the_density(self):
        rows = [(1.0, 0.5, 2.0), (-3.0, 1.0, 0.7)]
        expected = -sum(log(NormalDist(mean, sd).pdf(y)) for y, mean, sd in rows) / 2
        self.assertAlmostEqual(negative_log_likelihood(*np.array(rows).T), expected)

    def test_a_win_is_over_the_better_of_catboosts_two(self):
        losses = {"won": (-2, -1, 0), "lost": (2, 3, 1)}
        text = report([Result(name, *(Fit(x, 1) for x in it)) for name, it in losses.items()])
        self.assertIn("| lost | 2.000 | 3.000 | **1.000** | 1.0 / 1.0 / 1.0 |", text)
        self.assertTrue(text.endswith("on 1 of 2 sets."), text)
