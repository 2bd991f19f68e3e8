"""Work that cannot fit is an exception, and a memory limit holds for the whole interpreter."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells its limits")

SETUP = """
import re, resource
import numpy as np, scipy.sparse as sp, tallyboost as tb
def status(key):
    return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
X = np.random.default_rng(0).random((100_000, 2))
"""


def run(script):
    done = subprocess.run([sys.executable, "-c", SETUP + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_what_cannot_fit_is_a_memory_error_and_the_interpreter_goes_on():
    said = run("""
params = {"rounds": 1, "threads": 1}
tb.train(params, X[:99], X[:99, 0])
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + 500_000_000,) * 2)
for more, rows, labels in [
    ({"objective": "softmax"}, X, np.arange(len(X)) % 10_000),
    ({}, sp.eye(2, 2**21, format="csr"), [0.5, 1.5]),
]:
    try:
        tb.train(params | more, rows, labels)
    except MemoryError as error:
        print(error)
print(tb.train(params, X, X[:, 0]).rounds)
""")
    assert said.count("ulimit -v leaves") == 2 and said.endswith("1\n")


@pytest.mark.parametrize(
    "call",
    [
        'train(params | {"max_depth": 12}, X, X[:, 0])',
        'train(params | {"objective": lambda y, m: (m - y, m * 0 + 1)}, X, np.tile(X, 3))',
        'train(params | {"metric": lambda y, p: (y - p).std()}, X[:9], X[:9], valid_sets=[(X, X)])',
        'cv(params | {"objective": lambda y, m: (m - y, m * 0 + 1)}, X, X[:, 0], nfold=3)',
    ],
)
def test_the_advised_limit_holds_for_the_interpreter(call):
    said = run(f"""
def run(limit):
    params = dict(rounds=2, threads=2, memory_limit=limit)
    tb.{call}
try:
    run(1)
except tb.ParameterError as error:
    least = str(error).split()[-1]
run(least)
print(status("VmHWM") / 1e6 / int(least[:-2]))
""")
    assert 0.5 < float(said) < 1
