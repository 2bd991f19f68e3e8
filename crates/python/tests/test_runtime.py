"""Threads, forks, signals and the command."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tallyboost as tb

SETUP = """
import hashlib, os, sys, numpy as np, tallyboost as tb
random = np.random.default_rng(0)
X = random.normal(size=(20_000, 6))
X[:, 4], X[:, 5] = X[:, 0], random.integers(9, size=len(X))
y, weight = X[:, 0] + X[:, 5] % 2 + random.normal(size=len(X)), random.random(len(X))
def fit(**params):
    params = {"rounds": 5, "eta": 0.1, "subsample": 0.7, "colsample_bynode": 0.7} | params
    params["holdout"] = 0.1
    return tb.train(params, X, y, weight=weight, categorical_feature=[5])
def digest(model):
    scores = repr(model.evals_result).encode()
    return hashlib.sha256(model.to_bytes() + model.predict(X).tobytes() + scores).hexdigest()
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_any_number_of_threads_gives_the_same_results():
    digests = {run(f"{SETUP}print(digest(fit(threads={n})))")[0] for n in (1, 2, 3, 7, 16)}
    assert len(digests) == 1


def test_a_row_scores_the_same_alone_as_in_a_batch(smooth):
    X, y = smooth
    for labels in (y, np.array(["low", "middle", "high"])[np.digitize(y, [-1, 1])]):
        model = tb.train({"rounds": 20, "eta": 0.1}, X, labels)
        assert np.array_equal([model.predict(row)[0] for row in X], model.predict(X))


@linux
def test_a_forked_child_loads_predicts_and_trains(tmp_path):
    script = f"""{SETUP}
model = fit(threads=3)
model.save({str(tmp_path / "model")!r})
expected, predictions = digest(model), model.predict(X, threads=0)
if os.fork() == 0:
    loaded = tb.load({str(tmp_path / "model")!r})
    same = np.array_equal(loaded.predict(X), predictions) and digest(fit(threads=3)) == expected
    os._exit(0 if same else 1)
print(os.wait()[1])
"""
    assert run(script) == ["0"]


def test_eight_threads_share_one_model(smooth):
    X, y = smooth
    model, X = tb.train({"rounds": 30, "eta": 0.1}, X, y), np.tile(X, (20, 1))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: model.predict(X), range(24)))
    assert all(np.array_equal(result, model.predict(X)) for result in results)


@linux
@pytest.mark.parametrize(
    ("limit", "threads"), [("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", 0), ("", 1)]
)
def test_one_cpu_or_one_thread_means_one_thread(penguins, limit, threads):
    script = f"""{SETUP}{limit}
before = len(os.listdir("/proc/self/task"))
fit(threads={threads}).explain(X[:2000])
tb.train({{"threads": {threads}}}, {str(penguins)!r}, "species").predict({str(penguins)!r})
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert run(script) == ["1"]


def test_a_callback_may_use_the_package(smooth):
    model, seen = tb.train({"rounds": 2, "threads": 1}, *smooth), []
    callbacks = [lambda _: seen.append(len(model.predict(smooth[0])))]
    tb.train({"rounds": 2, "threads": 1}, *smooth, callbacks=callbacks)
    assert seen == [600, 600]


@linux
@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")
@pytest.mark.parametrize(
    "work",
    [
        "fit(rounds=10**6)",
        "tb.cv({'rounds': 10**6, 'eta': 0.1}, X, y)",
        "tb.train({'max_bin': 65536}, wide, np.resize(y, len(wide)))",
        "model.predict(tall)",
        "model.explain(tall)",
    ],
)
def test_ctrl_c_interrupts_a_native_call_before_it_ends(work):
    # A signal that had to wait for the call's end is handled inside the monitor's callback,
    # which makes no call, and so it is ignored.
    # The pressing thread only runs if the interpreter lock is released.
    script = f"""{SETUP}
import dis, signal, threading, time
X, y, weight = X[:500], y[:500], weight[:500]
model = tb.train({{"rounds": 1000 if "model" in {work!r} else 1, "eta": 0.1}}, X, y)
tall = np.zeros((8_000_000, 6), np.float32)
wide = random.random((300_000 if "wide" in {work!r} else 1, 100), np.float32)
def interrupt(_, frame):
    if dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("CALL"):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt
def press():
    while True:
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, interrupt)
threading.Thread(target=press, daemon=True).start()
sys.monitoring.use_tool_id(3, "returns")
sys.monitoring.register_callback(3, sys.monitoring.events.C_RETURN, lambda *_: None)
sys.monitoring.set_events(3, sys.monitoring.events.CALL)
try:
    {work}
except KeyboardInterrupt:
    print(fit().rounds)
"""
    assert run(script) == ["5"]


def test_the_command_is_installed():
    command = Path(sys.executable).with_name("tallyboost")
    assert subprocess.run([command, "train", "--nonsense"], capture_output=True).returncode == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_how_to_go_on_after_a_signal(penguins, tmp_path, number):
    path = tmp_path / "model"
    train = [sys.executable, "-m", "tallyboost", "train", penguins, "--target", "species"]
    train += ["--rounds", "2000", "--eta", "0.1", "-q", "-o", path]
    subprocess.run(train, check=True)
    whole = path.read_bytes()
    path.write_text("old")
    process = subprocess.Popen([*train, "--checkpoint-every", "99"], stderr=subprocess.PIPE)
    while process.poll() is None and not path.with_suffix(".checkpoint").exists():
        time.sleep(0.002)
    process.send_signal(number)
    resume = process.communicate(timeout=60)[1].splitlines()[-1]
    assert process.returncode == 128 + number and path.read_text() == "old"
    subprocess.run(resume, shell=True, check=True)
    assert path.read_bytes() == whole and list(tmp_path.iterdir()) == [path]
