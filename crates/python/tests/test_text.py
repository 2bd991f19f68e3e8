import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost

import tallyboost as tb

PARAMS = {"n_estimators": 10, "learning_rate": 0.5, "max_depth": 2}


def test_sentences_are_recognised_and_a_row_scores_as_in_a_table(reviews):
    X, y = reviews[["stars", "review"]], reviews.y
    fitted = pickle.loads(pickle.dumps(tb.TallyClassifier(**PARAMS).fit(X[:200], y[:200])))
    model = fitted.booster_
    assert model.feature_types == ["number", "text"]
    assert fitted.score(X[200:], y[200:]) == 1
    assert fitted.feature_importances_.argmax() == 1
    expected = model.predict(X)
    for row in (0, 1, 2):
        assert model.predict(X.iloc[row].to_dict()) == expected[row]
        assert model.predict(X[row : row + 1]) == expected[row]
    assert model.explain(X).values.shape == (len(X), 2)
    assert ">awful<" in model.report(X)
    with pytest.raises(tb.DataError, match=r"review.* is not text"):
        model.predict(np.ones((1, 2)))


def test_text_features_names_columns_that_do_not_look_it(reviews):
    X, y = pd.DataFrame({"tags": reviews.review.str.replace(" ", "/")}), reviews.y
    with pytest.warns(tb.TallyWarning, match="looks like an ID"):
        tb.TallyClassifier(**PARAMS).fit(X, y)
    models = [
        tb.TallyClassifier(**PARAMS, text_features=["tags"]).fit(X, y).booster_,
        tb.TallyClassifier(**PARAMS).fit(X.to_numpy(), y, text_features=[0]).booster_,
        tb.train(PARAMS, X, y, text_features="tags"),
    ]
    assert [model.feature_types for model in models] == [["text"]] * 3
    with pytest.raises(tb.ParameterError, match="text_features"):
        tb.train(PARAMS, np.ones((len(y), 1)), y, text_features=[0])


def test_xgboost_scores_an_export_whose_text_is_unused(tmp_path):
    x = np.arange(200.0)
    frame = pd.DataFrame({"note": [f"some words about item {i % 7} here" for i in x], "x": x})
    params = {"preset": "plain", "rounds": 3, "ignored_features": ["note"]}
    model = tb.train(params, frame, x % 50, text_features=["note"])
    with pytest.warns(tb.TallyWarning) as notes:
        model.save(tmp_path / "m.json", format="xgboost")
    assert any("supply NaN" in str(note.message) for note in notes)
    found = xgboost.Booster(model_file=tmp_path / "m.json").inplace_predict(
        frame.assign(note=np.nan)
    )
    assert np.allclose(found, model.predict(frame))
