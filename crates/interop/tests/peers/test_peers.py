"""XGBoost, LightGBM and ONNX Runtime load our exports and agree with us.

The Rust tests of this crate write the cases to the folder that TALLYBOOST_PEER_CASES names.
"""

import json
import os
from pathlib import Path

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import xgboost

FOLDER = Path(os.environ["TALLYBOOST_PEER_CASES"])
TOLERANCES = {"xgboost": 1e-5, "lightgbm": 1e-12, "onnx": 1e-6, "onnx32": 1e-6}


def names(peer):
    found = sorted(path.name.split(".")[0] for path in FOLDER.glob(f"*.{peer}.case"))
    assert len(found) >= 23
    return found


class Case:
    def __init__(self, name, peer):
        case = json.loads((FOLDER / f"{name}.{peer}.case").read_bytes())
        self.model = (FOLDER / f"{name}.{peer}.model").read_bytes()
        self.schema, self.topics, self.bias = case["schema"], case["topics"], case["bias"]
        self.rows = np.array(case["rows"], dtype=float).reshape(-1, len(self.schema["fields"]))
        self.predictions = np.reshape(case["predictions"], (len(self.rows), -1))
        self.margins = np.reshape(case["margins"], (len(self.rows), -1))
        self.tolerance = TOLERANCES[peer]

    def agrees(self, got, want):
        return np.all(abs(got.reshape(want.shape) - want) <= self.tolerance * abs(want).clip(1))

    def frame(self, columns):
        """The rows with categories by value, listed in another order than the model's."""
        frame = pd.DataFrame(self.rows, columns=columns)
        for name, field in zip(columns, self.schema["fields"], strict=True):
            if field["kind"] != "number":
                (values,) = field["kind"]["category"].values()
                codes = frame[name].where(frame[name].isin(range(len(values))), -1).astype(int)
                frame[name] = pd.Categorical.from_codes(codes, values).set_categories(values[::-1])
        return frame


def load_xgboost(case):
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(case.model))


def load_lightgbm(case):
    return lightgbm.Booster(model_str=case.model.decode())


@pytest.mark.parametrize("name", names("xgboost"))
def test_xgboost(name):
    case = Case(name, "xgboost")
    booster = load_xgboost(case)
    got = booster.inplace_predict(case.rows)
    assert case.agrees(got, case.predictions)
    margins = booster.inplace_predict(case.rows, predict_type="margin")
    assert case.agrees(margins / (1.5 if name == "one_versus_all" else 1), case.margins)


@pytest.mark.parametrize("name", names("lightgbm"))
def test_lightgbm(name):
    case = Case(name, "lightgbm")
    booster = load_lightgbm(case)
    got = booster.predict(case.rows, num_threads=1)
    if name == "argmax":
        assert "Outputs" in case.topics
        got = got.argmax(axis=1)
    assert case.agrees(got, case.predictions)
    assert case.agrees(booster.predict(case.rows, raw_score=True, num_threads=1), case.margins)


@pytest.mark.parametrize(
    ("name", "peer"), [(n, it) for it in ("onnx", "onnx32") for n in names(it)]
)
def test_onnxruntime(name, peer):
    case, dtype = Case(name, peer), np.float64 if peer == "onnx" else np.float32
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model, options, ["CPUExecutionProvider"])
    got, margins = session.run(["prediction", "margin"], {"input": case.rows.astype(dtype)})
    assert case.agrees(margins, case.margins)
    assert case.agrees(got, case.predictions)
    assert json.loads(session.get_modelmeta().custom_metadata_map["schema"]) == case.schema


@pytest.mark.parametrize("name", ["regression", "letters", "cities"])
def test_xgboost_matches_categories_by_value(name):
    case = Case(name, "xgboost")
    booster = load_xgboost(case)
    assert case.agrees(booster.inplace_predict(case.frame(booster.feature_names)), case.predictions)


@pytest.mark.parametrize("name", ["regression", "letters", "cities"])
def test_lightgbm_matches_categories_by_value(name):
    case = Case(name, "lightgbm")
    booster = load_lightgbm(case)
    got = booster.predict(case.frame(booster.feature_name()), num_threads=1)
    assert case.agrees(got, case.predictions)


def test_sparse_rows_agree_or_are_reported():
    case = Case("sparse", "lightgbm")
    got = load_lightgbm(case).predict(scipy.sparse.csr_matrix(case.rows), num_threads=1)
    assert case.agrees(got, case.predictions)
    case = Case("sparse", "xgboost")
    got = load_xgboost(case).inplace_predict(scipy.sparse.csr_matrix(case.rows))
    assert not case.agrees(got, case.predictions)
    assert "AbsentEntries" in case.topics


@pytest.mark.parametrize("name", ["regression", "fallbacks"])
def test_lightgbm_can_explain_an_export(name):
    case = Case(name, "lightgbm")
    values = load_lightgbm(case).predict(case.rows, pred_contrib=True, num_threads=1)
    assert case.agrees(values.sum(axis=1), case.margins)
    # These trees' covers are their row counts, so the two ways to weigh give the same bias.
    assert np.allclose(values[:, -1], case.bias, atol=1e-3)


@pytest.mark.parametrize("name", ["regression", "fallbacks"])
def test_xgboost_can_explain_an_export(name):
    case = Case(name, "xgboost")
    booster = load_xgboost(case)
    rows = xgboost.DMatrix(case.rows.clip(-1e30, 1e30), feature_names=booster.feature_names)
    values = booster.predict(rows, pred_contribs=True)
    assert case.agrees(values.sum(axis=1), case.margins)
    assert np.allclose(values[:, -1], case.bias, atol=1e-5)
