"""NumPy and SciPy input, and the core functions."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import tallyboost as tb

FEW = {"rounds": 8, "learning_rate": 0.1}
EXACT = {"rounds": 1, "learning_rate": 1, "reg_lambda": 0, "objective": "squared"}


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        unaligned,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.tolist(),
        np.ma.masked_invalid,
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
    ],
)
def test_every_form_of_the_same_numbers_gives_the_same_model(smooth, change):
    X, y = smooth
    X[X > 1.5], X[np.abs(X) < 0.3], X[0] = np.nan, 0, 0
    model = tb.train(FEW, X, y)
    assert tb.train(FEW, change(X), y).to_bytes() == model.to_bytes()
    assert np.array_equal(model.predict(change(X)), model.predict(X))
    assert np.array_equal(model.predict(change(X[:3])), model.predict(X)[:3])


def test_masked_values_are_missing_and_booleans_are_numbers(smooth):
    X, y = smooth
    masked = np.ma.masked_array(np.where(X > 1, -999, X), X > 1)
    expected = tb.train(FEW, np.where(X > 1, np.nan, X), y)
    assert tb.train(FEW, masked, y).to_bytes() == expected.to_bytes()
    assert np.array_equal(expected.predict(masked[:5]), expected.predict(masked.filled(np.nan))[:5])
    assert tb.train(FEW, X > 0, y).to_bytes() == tb.train(FEW, (X > 0) * 1.0, y).to_bytes()
    with pytest.raises(tb.DataError, match=r"row \d+.*label is missing"):
        tb.train(FEW, X, np.ma.masked_greater(y, 1))


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sp.csr_array])
def test_floats_are_borrowed(form):
    X = form(np.random.default_rng(0).random((4000, 100), np.float32))
    y = np.arange(4000.0) / 7
    tracemalloc.start()
    tb.train({"rounds": 1, "eta": 0.1}, X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 100 * 4 / 8


@pytest.mark.filterwarnings("ignore:.*looks like an ID")
def test_large_integers_are_exact_or_refused():
    steps = np.arange(100).reshape(-1, 1)
    y = (steps[:, 0] >= 50) * 1.0
    X = 1_700_000_000 + steps
    assert np.array_equal(tb.train(EXACT, X, y).predict(X), y)
    X = 2**60 + steps
    for form in (X, X.astype(np.uint64) * 8, {"big": X[:, 0]}):
        assert np.array_equal(tb.train(EXACT, form, y).predict(form), y)
    with pytest.raises(tb.DataError, match="is a float"):
        tb.train(EXACT, X, y).predict(X.astype(float))


def test_unsorted_and_repeated_sparse_entries_mean_what_scipy_says():
    X = sp.csr_matrix(([1.0, 2, 3, 4, 5], [1, 0, 1, 0, 0], [0, 3, 4, 5]), shape=(3, 2))
    indices, y = X.indices.copy(), [0.5, 1.5, 2.5]
    assert tb.train(EXACT, X, y).to_bytes() == tb.train(EXACT, X.toarray(), y).to_bytes()
    assert np.array_equal(X.indices, indices)


def test_the_xgboost_preset_reads_absent_entries_as_missing(smooth):
    X, y = smooth
    X[X < 0] = 0
    params, holes = FEW | {"preset": "xgboost"}, np.where(X == 0, np.nan, X)
    model = tb.train(params, sp.csr_array(X), y)
    assert np.array_equal(model.predict(sp.csr_array(X)), tb.train(params, holes, y).predict(holes))
    as_zero = tb.train(params | {"absent_is_missing": False}, sp.csr_array(X), y)
    assert as_zero.to_bytes() == tb.train(params, X, y).to_bytes()


def test_categories_in_a_matrix_go_by_value():
    X = np.tile([-5.0, 30, 2**24 + 1, 7], 5).reshape(-1, 1)
    y = np.tile([0.0, 3, 1, 2], 5)
    model = tb.train(EXACT, X, y, categorical_feature=[0])
    assert model.categories == {"f0": [-5, 7, 30, 2**24 + 1]}
    assert np.allclose(model.predict(np.tile(X, (9, 1))), np.tile(y, 9))
    assert np.allclose([model.predict(row)[0] for row in X], y)
    with pytest.warns(tb.TallyWarning, match='"8"'):
        assert model.predict(np.array([8.0])) == model.predict(np.array([np.nan]))
    with pytest.raises(tb.DataError, match="only a dense matrix"):
        tb.train(EXACT, sp.csr_array(X), y, categorical_feature=[0])


def test_rows_of_weight_zero_leave_no_trace(smooth):
    X, y = smooth
    X[:, 3], weight = np.arange(600) % 6, np.arange(600) % 3 * 1.0
    kept, options = weight > 0, {"categorical_feature": [3]}
    model = tb.train(FEW, X, y, weight=weight, **options)
    without = tb.train(FEW, X[kept], y[kept], weight=weight[kept], **options)
    assert model.to_bytes() == without.to_bytes()


def test_a_dataset_serves_many_runs_and_changes_no_model(smooth):
    data = tb.Dataset(*smooth)
    with_bins = data._for_training(0)[0]
    for params in {}, {"max_depth": 2}, {"max_bin": 9}:
        expected = tb.train(params, *smooth, num_boost_round=8)
        assert tb.train(params, data, 8).to_bytes() == expected.to_bytes()
    assert data._for_training(0)[0] is with_bins
    assert tb.cv(FEW, pickle.loads(pickle.dumps(data))) == tb.cv(FEW, *smooth)


def test_early_stopping_keeps_the_best_round(smooth):
    X, y = smooth
    params = {"rounds": 200, "learning_rate": 0.9, "metric": ["l2", "mae"]}
    valid = [(X[400:], y[400:])]
    model = tb.train(params, X[:400], y[:400], valid_sets=valid, early_stopping_rounds=4)
    curve = model.evals_result["valid_0"]["l2"]
    assert len(curve) == model.rounds + 4 and np.argmin(curve) == model.rounds - 1
    assert min(curve) == pytest.approx(np.mean((model.predict(X[400:]) - y[400:]) ** 2))
    assert model.evaluate(*valid[0], metrics="l2") == {"l2": min(curve)}


def test_validation_weights_count_with_or_without_training_weights(smooth):
    X, y = smooth
    weight = np.arange(600.0) % 5
    for training, validation in [(None, weight), (weight, None)]:
        valid = tb.Dataset(X, y, weight=validation)
        model = tb.train(FEW, X, y, weight=training, valid_sets=[valid])
        squares = np.average((model.predict(X) - y) ** 2, weights=validation)
        assert model.evals_result["valid_0"]["rmse"][-1] == pytest.approx(squares**0.5)


def test_cross_validation(smooth):
    X, y = smooth
    seen = {}
    params = {"rounds": 300, "learning_rate": 0.8, "metric": "mse", "early_stopping_rounds": 3}
    result = tb.cv(params, X, y, nfold=3, callbacks=[tb.record_evaluation(seen)])
    assert len(result.curve) == result.rounds + 3 and seen == {"cv": {"mse": result.curve}}
    assert len(result.scores["mse"]) == 3 and result.mean["mse"] < 0.2 * y.var()
    both = tb.cv(FEW | {"metric": ["rmse", "l2"]}, X, y).scores
    assert np.allclose(np.square(both["rmse"]), both["l2"])
    # Folds that keep a range of the label to themselves cannot predict it.
    by_label = tb.cv(FEW, X, y, nfold=2, fold_by=y > 0)
    assert by_label.mean["r2"] < 0 < tb.cv(FEW, X, y, time_by=np.arange(600)).mean["r2"]


def test_a_custom_loss_gets_all_rows_and_can_equal_a_built_in_one():
    random = np.random.default_rng(1)
    X = random.normal(size=(70_000, 2))
    y, zeros = X[:, 0] - X[:, 0].mean(), np.zeros(70_000)

    def squared(labels, margins):
        return margins - y, zeros + 1

    def closeness(labels, predictions):
        return "closeness", -np.abs(labels - predictions).max(), True

    params = FEW | {"objective": squared, "metric": closeness, "early_stopping_rounds": 2}
    model = tb.train(params, X, y, valid_sets=[(-X[:99], -y[:99])])
    assert model.rounds == len(model.evals_result["valid_0"]["closeness"]) == 8
    assert np.allclose(model.predict(X), tb.train(FEW, X, y).predict(X))


@pytest.mark.parametrize("place", ["objective", "metric", "callback"])
def test_exceptions_pass_through_unchanged(smooth, place):
    error = LookupError("mine")

    def fail(*_):
        raise error

    params, callbacks = ({}, [fail]) if place == "callback" else ({place: fail}, [])
    with pytest.raises(LookupError) as caught:
        tb.train(FEW | params, *smooth, valid_sets=[smooth], callbacks=callbacks)
    assert caught.value is error


def test_a_stopped_run_goes_on_from_its_checkpoint(smooth, tmp_path):
    params, path = {"subsample": 0.7, "max_depth": 2, "eta": 0.5, "threads": 1}, tmp_path / "so-far"
    callbacks = [tb.checkpoint(path, 3), lambda state: state.iteration == 6]
    assert tb.train(params, *smooth, callbacks=callbacks).rounds == 7
    resumed = tb.train(params, *smooth, num_boost_round=4, init_model=path)
    whole = tb.train(params, *smooth, callbacks=[lambda state: state.iteration == 9])
    np.testing.assert_array_equal(resumed.predict(smooth[0]), whole.predict(smooth[0]))

    params |= {"preset": "plain"}
    half = tb.train(params, *smooth, num_boost_round=6)
    resumed = tb.train(params, *smooth, num_boost_round=4, init_model=half)
    assert resumed.to_bytes() == tb.train(params, *smooth, num_boost_round=10).to_bytes()


def test_a_data_set_serves_several_runs_whose_validation_alone_has_weights(smooth):
    data, valid = tb.Dataset(*smooth), tb.Dataset(*smooth, weight=np.arange(600))
    first, second = (tb.train(FEW, data, valid_sets=[valid]) for _ in range(2))
    assert first.evals_result == second.evals_result


def test_offsets_and_exposures(smooth):
    X, y = smooth
    counts, years = np.round(np.exp(y)), np.full(600, 2.0)
    model = tb.train(FEW, X, counts, exposure=years)
    rates = model.predict(X, no_offset=True)
    assert model.objective == "poisson"
    assert np.allclose(model.predict(X, exposure=years), 2 * rates)
    with pytest.raises(tb.DataError, match="exposure"):
        model.predict(X[0])
    plain = tb.train(FEW | {"objective": "poisson"}, X, counts)
    assert np.allclose(plain.predict(X, offset=np.log(years)), 2 * plain.predict(X))


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
@pytest.mark.parametrize("format", ["native", "json", "xgboost", "lightgbm"])
def test_files(smooth, tmp_path, format):
    model = tb.train(FEW, *smooth)
    model.save(tmp_path / "model", format)
    loaded = pickle.loads(pickle.dumps(tb.load(tmp_path / "model")))
    assert np.allclose(loaded.predict(smooth[0]), model.predict(smooth[0]), atol=1e-5)


def test_a_model_describes_itself(smooth):
    X, y = smooth
    params = FEW | {"monotone_constraints": "(1,0,0,0)", "metadata": {"by": "me"}}
    model = tb.train(params, X, y)
    assert model.check_constraints({"f1": 1}) == {"f0": True, "f1": False}
    assert model.metadata == {"by": "me"} and "rounds = 8" in model.config()
    assert model.feature_importance().argmax() == 0 and model.tree_text().startswith("0: f0 <=")
    assert np.array_equal(model.first_rounds(3).predict(X), model.predict(X, rounds=3))
    assert model.predict(X, pred_leaf=True).shape == (600, 8) and "<svg" in model.report(X)


@pytest.mark.parametrize("interactions", [False, True])
def test_explanations_add_up_to_the_margins(smooth, interactions):
    X, y = smooth
    model = tb.train(FEW | {"objective": "softmax"}, X, np.digitize(y, [-1, 1]))
    X = np.tile(X, (3, 1))
    found = model.explain(X, interactions=interactions)
    totals = found.values.sum(axis=(1, 2) if interactions else 1) + found.base_values
    assert np.allclose(totals, model.predict(X, margin=True)) and np.array_equal(found.data, X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda X, y: tb.train({"max_dept": 1}, X, y), tb.ParameterError, "mean max_depth"),
        (lambda X, y: tb.train({"eta": 1, "learning_rate": 2}, X, y), tb.ParameterError, "one"),
        (lambda X, y: tb.train({"booster": "dart"}, X, y), tb.ParameterError, "dart"),
        (lambda X, y: tb.train({"missing": -999}, X, y), tb.ParameterError, "-999"),
        (lambda X, y: tb.train({}, X, y[1:]), tb.DataError, "599 values for 600 rows"),
        (lambda X, y: tb.train({}, X, y, weight=-y), tb.DataError, "weight is -"),
        (lambda X, y: tb.train({}, X[:0], y[:0]), tb.DataError, "no rows"),
        (lambda X, y: tb.train({}, X + 1j, y), tb.DataError, "Complex"),
        (lambda X, y: tb.train({}, [[1], ["a"]], y[:2]), TypeError, "int, str"),
        (lambda X, y: tb.train(FEW, X, y).predict(X[:1, :3]), tb.DataError, "3 features.* 4"),
        (lambda X, y: tb.train(FEW, X, y).predict(X, margins=1), TypeError, "margins"),
        (lambda X, y: tb.train({"min_child_weight": 1e9}, X, y), tb.TallyWarning, "no tree"),
        (lambda X, y: tb.train({"objective": lambda *_: (0, 0)}, X, y), tb.DataError, "shapes"),
        (lambda X, y: tb.load("absent.tally"), FileNotFoundError, "absent.tally"),
        (lambda X, y: tb.load(__file__), tb.ModelError, "not a Tallyboost model"),
    ],
)
def test_errors_are_typed_and_name_their_cause(smooth, call, error, message):
    with pytest.raises(error, match=message):
        call(*smooth)


def test_only_numpy_is_imported():
    script = """
import sys, numpy as np
before = set(sys.modules)
import tallyboost
X = np.arange(9.0).reshape(9, 1)
tallyboost.train({}, X, X[:, 0] / 2).explain(X)
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert set(done.stdout.split()) - {"numpy"} == {"tallyboost"}, done.stderr
