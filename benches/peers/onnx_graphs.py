"""The model as ONNX Runtime likes it best: one float32 operator, and at most a link after it.

Tallyboost's own export widens the rows to float64 to keep its thresholds exact, which would slow
the peer. These graphs also leave out the sides of missing values, unless the rows have some.
"""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Fields = dict[str, Any]
# The operators of `ai.onnx.ml`, and an operator set that has each.
OPERATORS = {"TreeEnsembleRegressor": 3, "TreeEnsemble": 5}
LINKS = {"binary:logistic": "Sigmoid", "multi:softprob": "Softmax"}
# Modes of `TreeEnsemble`.
BRANCH_LT, BRANCH_MEMBER = 1, 6


def read_trees(model: Path) -> tuple[list[Fields], str]:
    """The trees of a model's XGBoost file, each with its `output`, and the objective.

    The model has no intercept but what is in its leaves.
    """
    learner = json.loads((model / "xgboost.json").read_bytes())["learner"]
    booster = learner["gradient_booster"]["model"]
    pairs = zip(booster["trees"], booster["tree_info"], strict=True)
    return [tree | {"output": output} for tree, output in pairs], learner["objective"]["name"]


def with_a_split(tree: Fields) -> Fields:
    """`TreeEnsemble` has no form for a lone leaf, so it goes on both sides of a split."""
    if len(tree["left_children"]) > 1:
        return tree
    values = {"split_conditions": [0, *tree["split_conditions"] * 2]}
    zeros = {name: [0] * 3 for name in ("split_indices", "split_type", "default_left")}
    return tree | {"left_children": [1, -1, -1], "right_children": [2, -1, -1]} | values | zeros


def outputs(trees: list[Fields]) -> NDArray[np.int64]:
    """Every node's output."""
    return np.concatenate([np.full(len(t["left_children"]), t["output"]) for t in trees])


def regressor_attributes(trees: list[Fields], has_missing: bool) -> Fields:
    """For `TreeEnsembleRegressor`, which numbers nodes within each tree as XGBoost does."""
    tree = np.concatenate([np.full(len(t["left_children"]), n) for n, t in enumerate(trees)])
    node = np.concatenate([np.arange(len(t["left_children"])) for t in trees])
    left, right, feature, value, missing_left, _ = columns(trees)
    leaf = left < 0
    return {
        **({"nodes_missing_value_tracks_true": missing_left.tolist()} if has_missing else {}),
        "nodes_treeids": tree.tolist(),
        "nodes_nodeids": node.tolist(),
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT").tolist(),
        "nodes_featureids": feature.tolist(),
        "nodes_values": value.tolist(),
        "nodes_truenodeids": left.clip(0).tolist(),
        "nodes_falsenodeids": right.clip(0).tolist(),
        "target_treeids": tree[leaf].tolist(),
        "target_nodeids": node[leaf].tolist(),
        "target_ids": outputs(trees)[leaf].tolist(),
        "target_weights": value[leaf].tolist(),
    }


def ensemble_attributes(trees: list[Fields], has_missing: bool) -> Fields:
    """For `TreeEnsemble`, which numbers splits and leaves apart, across all the trees."""
    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, value, missing_left, categorical = columns(trees)
    leaf, split = left < 0, left >= 0
    # XGBoost lists the categories that go right.
    left, right = np.where(categorical, right, left), np.where(categorical, left, right)
    tracks_true = (missing_left ^ categorical)[split].tolist()
    members = [
        code
        for tree in trees
        for start, size in zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
        for code in [*tree["categories"][start : start + size], np.nan]
    ]
    number = np.where(leaf, leaf.cumsum(), split.cumsum()) - 1
    left, right = ((child + np.repeat(roots, sizes))[split] for child in (left, right))
    modes = np.where(categorical, BRANCH_MEMBER, BRANCH_LT)[split]
    tensor = import_module("onnx.numpy_helper").from_array
    return {
        **({"nodes_missing_value_tracks_true": tracks_true} if has_missing else {}),
        **({"membership_values": tensor(np.array(members, np.float32))} if members else {}),
        "tree_roots": number[roots].tolist(),
        "nodes_modes": tensor(modes.astype(np.uint8)),
        "nodes_featureids": feature[split].tolist(),
        "nodes_splits": tensor(value[split]),
        "nodes_truenodeids": number[left].tolist(),
        "nodes_trueleafs": leaf[left].astype(int).tolist(),
        "nodes_falsenodeids": number[right].tolist(),
        "nodes_falseleafs": leaf[right].astype(int).tolist(),
        "leaf_targetids": outputs(trees)[leaf].tolist(),
        "leaf_weights": tensor(value[leaf]),
    }


def columns(trees: list[Fields]) -> list[Any]:
    """Every node's children, feature, threshold or leaf value, side for missing values and kind."""
    names = "left_children", "right_children", "split_indices", "split_conditions"
    flags = "default_left", "split_type"
    found = [np.concatenate([tree[name] for tree in trees]) for name in (*names, *flags)]
    # A split of missing values from all others has a threshold past every float32.
    with np.errstate(over="ignore"):
        found[3] = found[3].astype(np.float32)
    return found


def write_graphs(model: Path, features: int, has_missing: bool) -> None:
    """Adds a file to a model's folder for each operator that can hold it, once."""
    # That one holds every model, and is written last.
    if (model / "TreeEnsemble.onnx").exists():
        return
    trees, objective = read_trees(model)
    trees, link = [with_a_split(tree) for tree in trees], LINKS.get(objective)
    targets = 1 + max(tree["output"] for tree in trees)
    onnx = import_module("onnx")
    helper, domain = onnx.helper, "ai.onnx.ml"
    rows, sums = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width])
        for name, width in (("input", features), ("output", targets))
    )
    for operator, version in OPERATORS.items():
        if operator == "TreeEnsembleRegressor" and any(tree["categories"] for tree in trees):
            continue
        attributes = ensemble_attributes if operator == "TreeEnsemble" else regressor_attributes
        fields = {"domain": domain, "n_targets": targets, **attributes(trees, has_missing)}
        nodes = [helper.make_node(operator, ["input"], ["sums" if link else "output"], **fields)]
        nodes += [helper.make_node(link, ["sums"], ["output"])] if link else []
        sets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, version)]
        graph = helper.make_graph(nodes, "trees", [rows], [sums])
        draft = model / f"{operator}.draft"
        file = helper.make_model(graph, opset_imports=sets, ir_version=10)
        draft.write_bytes(file.SerializeToString())
        draft.rename(draft.with_suffix(".onnx"))
