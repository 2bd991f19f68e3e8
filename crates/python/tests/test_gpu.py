"""Training on a GPU from Python and the command. They need one, or lavapipe."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tallyboost as tb

pytestmark = pytest.mark.filterwarnings("ignore:the GPU .* is software")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=400), "town": RANDOM.choice([*"pqrstuv"], 400)})
Y = (X.a + (X.town < "s") + RANDOM.normal(size=400) / 2).to_numpy()
PLAIN = {"preset": "plain", "rounds": 3, "max_depth": 3}


def same(run):
    found, expected = run({"device": "gpu"}), run({})
    if isinstance(found, tb.Model):
        found, expected = found.to_bytes(), expected.to_bytes()
    assert found == expected


def command(*words, **environment):
    line = [sys.executable, "-m", "tallyboost", *map(str, words)]
    return subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)


def test_the_default_preset_gives_the_cpus_model():
    same(lambda on: tb.TallyClassifier(n_estimators=4, **on).fit(X, Y > 0.5).model_)


def test_so_do_folds_validation_and_more_rounds():
    same(lambda on: tb.cv(PLAIN | on, X, Y, nfold=3))
    stops = PLAIN | {"learning_rate": 1.9, "early_stopping_rounds": 1}
    same(lambda on: tb.train(stops | on, X[:300], Y[:300], valid_sets=[(X[300:], Y[300:])]))
    start, data = tb.train(PLAIN, X, Y), tb.Dataset(X, Y)
    same(lambda on: tb.train(PLAIN | on, X, Y, init_model=start))
    same(lambda on: tb.train(PLAIN | on, data))


def test_so_do_sparse_rows_several_labels_and_a_loss_of_ones_own():
    sparse = scipy.sparse.random(400, 60, 0.05, "csr", random_state=0)
    same(lambda on: tb.train(PLAIN | on, sparse, Y))
    labels = PLAIN | {"objective": "logistic", "multi_strategy": "multi_output_tree"}
    same(lambda on: tb.train(labels | on, X, np.column_stack([Y > 0, X.a > 1])))
    own = {"objective": lambda y, margins: (margins - y, np.full(len(y), 2.0))}
    same(lambda on: tb.train(PLAIN | own | on, X, Y))


@pytest.mark.parametrize("spelling", [{"device_type": "cuda"}, {"task_type": "GPU"}])
def test_other_libraries_spellings_are_the_device(spelling):
    with pytest.raises(tb.ParameterError, match="memory_limit"):
        tb.train(PLAIN | spelling | {"memory_limit": "1GB"}, X, Y)


def test_a_device_that_is_not_there_is_an_error():
    with pytest.raises(tb.DeviceError, match="no GPU 99"):
        tb.train(PLAIN | {"device": "gpu:99"}, X, Y)
    with pytest.raises(tb.ParameterError, match="gpu:1"):
        tb.train(PLAIN | {"device": "tpu"}, X, Y)


@pytest.mark.skipif(sys.platform != "linux", reason="it hides the Vulkan drivers")
def test_the_command_reads_a_folder_whole_and_never_falls_back(tmp_path):
    (tmp_path / "rows").mkdir()
    for part, rows in X.assign(y=Y).groupby(X.index // 200):
        rows.to_parquet(tmp_path / "rows" / f"{part}.parquet", index=False)
    model = tmp_path / "m.tally"
    line = ["train", tmp_path / "rows", "--target=y", "--preset=plain", "--rounds=3", "-o", model]
    done = command(*line, "--device=gpu", VK_ICD_FILENAMES="none", VK_DRIVER_FILES="none")
    assert done.returncode == 1 and "no GPU was found" in done.stderr and not model.exists()

    def train(on):
        command(*line, f"--device={on.get('device', 'cpu')}").check_returncode()
        return tb.load(model)

    same(train)
    same(lambda on: tb.train(PLAIN | on, tmp_path / "rows", "y"))
