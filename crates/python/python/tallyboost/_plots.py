"""Matplotlib plots. Each takes a `Model` or a fitted estimator, and returns its axes."""

import importlib
import re
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from ._errors import ParameterError
from ._model import Model
from ._types import Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The answer that leads to a node, and what it holds, in a line of `Model.tree_text`.
_NODE = re.compile(r"( *)(yes |no |)\d+: (.*?)(?:  \[[^\[]*\])?")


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
    lines = _model(model).tree_text(tree_index).splitlines()
    parsed = [found for line in lines if (found := _NODE.fullmatch(line))]
    nodes = [(len(node[1]) // 2, node[2].strip(), node[3]) for node in parsed]
    nodes = [node for node in nodes if node[0] <= max_depth]
    ends = [i + 1 == len(nodes) or nodes[i + 1][0] <= nodes[i][0] for i in range(len(nodes))]
    ax, place = _axes(ax, figsize=(max(6, 1.7 * sum(ends)), 2 + 1.2 * max(nodes)[0])), sum(ends)
    # Going backwards, a split's children are the last two nodes that have no parent yet.
    orphans: list[tuple[float, str]] = []
    for (depth, answer, text), is_end in zip(reversed(nodes), reversed(ends), strict=True):
        place -= is_end
        children = [] if is_end else [orphans.pop(), orphans.pop()]
        x = place if is_end else (children[0][0] + children[1][0]) / 2
        for child, label in children:
            ax.plot([x, child], [-depth, -depth - 1], color="0.6", zorder=0)
            ax.text((x + child) / 2, -depth - 0.5, label, ha="center", fontsize=8)
        box = {"boxstyle": "round", "facecolor": "0.93" if text.startswith("leaf ") else "white"}
        text = textwrap.fill(re.sub(r"(?<= )-?\d+\.\d{5,}\S*", _short, text), 22, max_lines=4)
        ax.text(x, -depth, text, ha="center", va="center", bbox=box, fontsize=8, parse_math=False)
        orphans.append((x, answer))
    ax.set(xlim=(-0.6, sum(ends) - 0.4), ylim=(-max(nodes)[0] - 0.5, 0.5))
    ax.set_axis_off()
    return ax


def _short(number: re.Match[str]) -> str:
    try:
        return f"{float(number[0]):.6g}"
    except ValueError:
        return number[0]


def _model(given: Value) -> Model:
    model: Model = given if isinstance(given, Model) else given.booster_
    return model


def _axes(ax: "Axes | None", **figure: Value) -> "Axes":
    pyplot = importlib.import_module("matplotlib.pyplot")
    return ax or pyplot.subplots(layout="constrained", **figure)[1]
