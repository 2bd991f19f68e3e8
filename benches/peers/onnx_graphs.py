"""The model as ONNX Runtime likes it best: one float32 operator, and nothing around it.

Tallyboost's own export widens the rows to float64 to keep its thresholds exact, which would slow
the peer. These graphs also leave out the sides of missing values, which the rows do not have.
"""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Fields = dict[str, Any]
# The operators of `ai.onnx.ml`, and an operator set that has each.
OPERATORS = {"TreeEnsembleRegressor": 3, "TreeEnsemble": 5}


def read_trees(model: Path) -> list[Fields]:
    """The trees of a model's XGBoost file. The export has put the intercept in their leaves."""
    learner = json.loads((model / "xgboost.json").read_bytes())["learner"]
    trees: list[Fields] = learner["gradient_booster"]["model"]["trees"]
    return trees


def regressor_attributes(trees: list[Fields]) -> Fields:
    """For `TreeEnsembleRegressor`, which numbers nodes within each tree as XGBoost does."""
    tree = np.concatenate([np.full(len(t["left_children"]), n) for n, t in enumerate(trees)])
    node = np.concatenate([np.arange(len(t["left_children"])) for t in trees])
    left, right, feature, value = columns(trees)
    leaf = left < 0
    return {
        "n_targets": 1,
        "nodes_treeids": tree.tolist(),
        "nodes_nodeids": node.tolist(),
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT").tolist(),
        "nodes_featureids": feature.tolist(),
        "nodes_values": value.tolist(),
        "nodes_truenodeids": left.clip(0).tolist(),
        "nodes_falsenodeids": right.clip(0).tolist(),
        "target_treeids": tree[leaf].tolist(),
        "target_nodeids": node[leaf].tolist(),
        "target_ids": [0] * int(leaf.sum()),
        "target_weights": value[leaf].tolist(),
    }


def ensemble_attributes(trees: list[Fields]) -> Fields:
    """For `TreeEnsemble`, which numbers splits and leaves apart, across all the trees."""
    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, value = columns(trees)
    leaf, split = left < 0, left >= 0
    if leaf[roots].any():
        raise ValueError("a tree has no split")
    number = np.where(leaf, leaf.cumsum(), split.cumsum()) - 1
    left, right = ((child + np.repeat(roots, sizes))[split] for child in (left, right))
    tensor, branch_lt = import_module("onnx.numpy_helper").from_array, 1
    return {
        "n_targets": 1,
        "tree_roots": number[roots].tolist(),
        "nodes_modes": tensor(np.full(left.size, branch_lt, np.uint8)),
        "nodes_featureids": feature[split].tolist(),
        "nodes_splits": tensor(value[split].astype(np.float32)),
        "nodes_truenodeids": number[left].tolist(),
        "nodes_trueleafs": leaf[left].astype(int).tolist(),
        "nodes_falsenodeids": number[right].tolist(),
        "nodes_falseleafs": leaf[right].astype(int).tolist(),
        "leaf_targetids": [0] * int(leaf.sum()),
        "leaf_weights": tensor(value[leaf].astype(np.float32)),
    }


def columns(trees: list[Fields]) -> list[Any]:
    """Every node's children, feature, and threshold or leaf value."""
    names = "left_children", "right_children", "split_indices", "split_conditions"
    return [np.concatenate([tree[name] for tree in trees]) for name in names]


def write_graphs(model: Path, trees: list[Fields], features: int) -> None:
    """Adds a file for each operator to a model's folder, unless it is there."""
    onnx = import_module("onnx")
    helper, domain = onnx.helper, "ai.onnx.ml"
    rows, sums = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width])
        for name, width in (("input", features), ("output", 1))
    )
    for operator, version in OPERATORS.items():
        path = model / f"{operator}.onnx"
        if path.exists():
            continue
        attributes = ensemble_attributes if operator == "TreeEnsemble" else regressor_attributes
        node = helper.make_node(operator, ["input"], ["output"], domain=domain, **attributes(trees))
        sets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, version)]
        graph = helper.make_graph([node], "trees", [rows], [sums])
        draft = path.with_suffix(".draft")
        file = helper.make_model(graph, opset_imports=sets, ir_version=10)
        draft.write_bytes(file.SerializeToString())
        draft.rename(path)
