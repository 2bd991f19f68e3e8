import numpy as np
import pandas as pd
import pytest

import tallyboost as tb

PARAMS = {"rounds": 4, "learning_rate": 0.1, "subsample": 0.7, "memory_limit": "20GB"}
IN_MEMORY = PARAMS | {"memory_limit": None}


def test_batches_of_every_form_give_the_bytes_of_one_table(smooth, tmp_path):
    X, y = smooth
    X[:, 3], weight = np.arange(600) % 7, np.arange(600) % 3
    spans = [slice(0, 100), slice(100, 100), slice(100, 600)]
    buffer = np.empty_like(X)

    def pairs():
        for span in spans:
            # One buffer serves all batches, as in a reader that saves memory.
            rows = buffer[: len(y[span])]
            rows[:] = X[span]
            yield rows, y[span]

    kinds = {"categorical_feature": [3]}
    whole = tb.train(IN_MEMORY, X, y, valid_sets=[(X, y)], **kinds)
    sets = [tb.Dataset(tb.Batches(pairs))]
    streamed = tb.train(PARAMS, tb.Batches(pairs), valid_sets=sets, **kinds)
    assert (streamed.to_bytes(), streamed.evals_result) == (whole.to_bytes(), whole.evals_result)
    assert tb.train(PARAMS, X, y, **kinds).to_bytes() == whole.to_bytes()

    datasets = [tb.Dataset(X[span], y[span], weight=weight[span]) for span in spans]
    expected = tb.train(IN_MEMORY, X, y, weight=weight).to_bytes()
    assert tb.train(PARAMS, tb.Batches(datasets)).to_bytes() == expected

    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y, w=weight)
    for number, span in enumerate(spans):
        frame[span].to_parquet(tmp_path / f"part.{number}.parquet", index=False)
    expected = tb.train(IN_MEMORY, frame, "y", weight="w").to_bytes()
    for source in tmp_path, tb.Batches([frame[span] for span in spans]):
        for params in PARAMS, IN_MEMORY:
            assert tb.train(params, source, "y", weight="w").to_bytes() == expected


def test_what_cannot_be_streamed_says_so(smooth):
    X, y = smooth
    batches = tb.Batches([(X, y)])
    with pytest.raises(tb.ParameterError, match="only once"):
        tb.Batches(iter([(X, y)]))
    with pytest.raises(tb.ParameterError, match="the least that works"):
        tb.train({"memory_limit": 10**6}, batches)
    with pytest.raises(tb.ParameterError, match="in the batches"):
        tb.train(PARAMS, batches, y)
    with pytest.raises(tb.ParameterError, match="drop and the like"):
        tb.train(PARAMS, tb.Batches([tb.Dataset(X, y)]), categorical_feature=[0])
    with pytest.raises(tb.ParameterError, match="as qid"):
        tb.train(PARAMS, tb.Batches([tb.Dataset(X, y, group=[600])]))
    with pytest.raises(tb.DataError, match="no batches"):
        tb.train(PARAMS, tb.Batches([]))
    with pytest.raises(tb.DataError, match="batch 2 of X, row 3"):
        tb.train(PARAMS, tb.Batches([(X, y), (X[:3], np.array([0, 1, np.nan]))]))


def test_an_exception_of_the_source_passes_through(smooth):
    def failing():
        yield smooth
        raise KeyError("gone")

    with pytest.raises(KeyError, match="gone"):
        tb.train(PARAMS, tb.Batches(failing))
