"""The line of progress, and Ctrl-C in each phase that it names."""

import io
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import tallyboost as tb
from tallyboost import _progress

random = np.random.default_rng(0)
ROWS = pd.DataFrame(random.normal(size=(10_000, 4)), columns=["a", "b", "c", "y"])
ROWS["shop"] = random.choice(list("abc"), len(ROWS))
SLOW_FALLBACK = '[{"column": "shop", "parameters": {"max_depth": 0, "min_child_weight": 0}}]'
#: What the line says, with parameters that stay in that phase for long.
PHASES = [
    ("searching, trial", {}),
    ("round", {"rounds": 10**6, "eta": 0.1}),
    (
        'fallback for "shop"',
        {"rounds": 300, "eta": 0.01, "max_depth": 1, "fallbacks": SLOW_FALLBACK},
    ),
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(_progress, "DELAY", 0)
    monkeypatch.setattr(_progress, "PERIOD", 0)


def slow_loss(y, margins):
    time.sleep(0.06)
    return margins - y, np.ones_like(y)


def written(monkeypatch, stream, params, **arguments):
    monkeypatch.setattr(sys, "stderr", stream)
    fitted = tb.TallyRegressor(n_estimators=2, objective=slow_loss, **params)
    fitted.fit(ROWS[["a"]][:50], ROWS.y[:50], **arguments)
    return stream.getvalue()


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_one_line_is_written_over_and_then_cleared(monkeypatch, stream):
    text = written(monkeypatch, stream(), {})
    *drawn, blank, rest = text.split("\r")
    assert "training, round" in text and "\n" not in text
    assert (blank, rest) == (" " * len(drawn[-1].rstrip()), "")


@pytest.mark.parametrize(
    ("stream", "params", "arguments"),
    [
        (io.StringIO, {}, {}),
        (Terminal, {"verbose": -1}, {}),
        (Terminal, {"verbosity": 0}, {}),
        (Terminal, {"silent": True}, {}),
        (Terminal, {}, {"verbose": False}),
        (Terminal, {"preset": "plain"}, {}),
    ],
)
def test_nothing_is_written_unless_it_is_wanted(monkeypatch, stream, params, arguments):
    assert written(monkeypatch, stream(), params, **arguments) == ""


def test_a_short_fit_shows_nothing(monkeypatch):
    monkeypatch.setattr(_progress, "DELAY", 3600)
    assert written(monkeypatch, Terminal(), {}) == ""


@pytest.mark.parametrize(("phase", "params"), PHASES)
def test_ctrl_c_ends_each_phase_and_clears_the_line(monkeypatch, phase, params):
    class Impatient(Terminal):
        def write(self, text):
            if phase in text:
                signal.raise_signal(signal.SIGINT)
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", stream := Impatient())
    with pytest.raises(KeyboardInterrupt):
        tb.train(params | {"threads": 1}, ROWS, "y")
    assert stream.getvalue()[-1:] in ("", "\r")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize(("phase", "params"), PHASES)
def test_the_command_names_each_phase_and_ends_in_it(tmp_path, phase, params):
    ROWS.to_parquet(tmp_path / "d.parquet", index=False)
    flags = [f"--{name}={value}" for name, value in params.items()]
    train = [sys.executable, "-m", "tallyboost", "train", "d.parquet", "--target=y", "-o", "m"]
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([*train, *flags], stderr=terminal, cwd=tmp_path, env=environment)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as output:
        seen = b""
        while seen.count(phase.encode()) < 2:
            seen += output.read(4096)
        process.send_signal(signal.SIGINT)
        status = process.wait(60)
    # Only rounds are worth keeping.
    expected = (130, True) if params else (-signal.SIGINT, False)
    assert (status, (tmp_path / "m.checkpoint").exists()) == expected
    assert not (tmp_path / "m").exists()
