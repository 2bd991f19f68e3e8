"""Matplotlib plots. Each takes a `Model` or a fitted estimator, and returns its axes."""

import importlib
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from ._errors import ParameterError
from ._model import Model
from ._types import Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importance(
    model: Value,
    *,
    importance_type: str = "gain",
    max_num_features: int | None = 20,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws a bar for each of the most important features, by `gain`, `cover` or `split`."""
    model, ax = _model(model), _axes(ax)
    totals, names = model.feature_importance(importance_type), model.feature_names
    order = np.argsort(-totals, kind="stable")[:max_num_features][::-1]
    ax.barh(range(len(order)), totals[order])
    ax.set_yticks(range(len(order)), [names[i] for i in order], parse_math=False)
    ax.set_xlabel(importance_type)
    return ax


def plot_metric(model: Value, *, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draws the learning curve of each validation set, by default for the first metric.

    `model` may also be the dictionary that `record_evaluation` fills.
    """
    history = model if isinstance(model, dict) else _model(model).evals_result
    known = list(next(iter(history.values()), ()))
    if not known or metric not in (None, *known):
        raise ParameterError(f"the curves are {known}; train with a validation set and the metric")
    metric, ax = metric or known[0], _axes(ax)
    for name, curves in history.items():
        ax.plot(range(1, len(curves[metric]) + 1), curves[metric], label=name)
    ax.set(xlabel="round", ylabel=metric)
    ax.legend()
    return ax


def plot_tree(
    model: Value, tree_index: int = 0, *, max_depth: int = 3, ax: "Axes | None" = None
) -> "Axes":
    """Draws one tree down to `max_depth`. Rows for which a question holds go left."""
    model = _model(model)
    nodes = model._core.tree_nodes(tree_index) if tree_index >= 0 else None
    if nodes is None:
        raise IndexError(f"there is no tree {tree_index}; the model has {model.num_trees}")
    # The nodes to show, each before its children, with their depths.
    depths, pending = {}, [(0, 0)]
    while pending:
        node, depth = pending.pop()
        depths[node] = depth
        if depth < max_depth:
            pending += [(child, depth + 1) for child in reversed(nodes[node][1])]
    children = {node: [child for child in nodes[node][1] if child in depths] for node in depths}
    ends, deepest = [node for node in depths if not children[node]], max(depths.values())

    ax = _axes(ax, figsize=(max(6, 1.7 * len(ends)), 2 + 1.2 * deepest))
    places: dict[int, float] = {node: place for place, node in enumerate(ends)}
    for node, depth in reversed(depths.items()):
        if children[node]:
            places[node] = sum(places[child] for child in children[node]) / 2
        x, (text, is_split) = places[node], nodes[node]
        for child, answer in zip(children[node], ("yes", "no"), strict=False):
            ax.plot([x, places[child]], [-depth, -depth - 1], color="0.6", zorder=0)
            ax.text((x + places[child]) / 2, -depth - 0.5, answer, ha="center", fontsize=8)
        box = {"boxstyle": "round", "facecolor": "white" if is_split else "0.93"}
        text = textwrap.fill(text, 22, max_lines=4)
        ax.text(x, -depth, text, ha="center", va="center", bbox=box, fontsize=8, parse_math=False)
    ax.set(xlim=(-0.6, len(ends) - 0.4), ylim=(-deepest - 0.5, 0.5))
    ax.set_axis_off()
    return ax


def _model(given: Value) -> Model:
    model: Model = given if isinstance(given, Model) else given.booster_
    return model


def _axes(ax: "Axes | None", **figure: Value) -> "Axes":
    pyplot = importlib.import_module("matplotlib.pyplot")
    return ax or pyplot.subplots(layout="constrained", **figure)[1]
