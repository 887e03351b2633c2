"""The paper's Figures 2 and 3, with the spread over seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wordsight.studies.labelling.measures import Doubles, spearman
from wordsight.studies.report import new_figure

Rows = Sequence[dict[str, Any]]

_RSA = "RSA with the targets (Spearman’s ρ)"


class Curve(NamedTuple):
    betas: list[float]
    values: Doubles  # (n_betas, n_seeds)

    @classmethod
    def of(cls, rows: Rows, group: str | None, measure: str) -> "Curve":
        by_beta: dict[float, list[float]] = {}
        for row in rows:
            if row["group"] == group:
                by_beta.setdefault(row["beta"], []).append(row[measure])
        betas = sorted(by_beta)
        return cls(betas, np.array([by_beta[beta] for beta in betas], dtype=np.float64))

    @property
    def mean(self) -> Doubles:
        return self.values.mean(axis=1)

    @property
    def spread(self) -> Doubles:
        """The standard deviation over seeds, or zeros for one seed."""
        return self.values.std(axis=1, ddof=min(1, self.values.shape[1] - 1))

    @property
    def trend(self) -> float:
        """The rank correlation of the mean with β."""
        return spearman(self.betas, self.mean)


def group_sizes(rows: Rows) -> dict[str, int]:
    return {row["group"]: row["group_size"] for row in rows if row["group"] is not None}


def figure_2(rows: Rows) -> Figure:
    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    _draw(left, Curve.of(rows, None, "rsa"), "A", _RSA)
    _draw(right, Curve.of(rows, None, "distance"), "B", "Mean distance between classes")
    return figure


def figure_3(rows: Rows) -> Figure:
    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    sizes = group_sizes(rows)
    for group in sizes:
        _draw(left, Curve.of(rows, group, "rsa"), "A", _RSA)
        _draw(right, Curve.of(rows, group, "ratio"), "B", "Distance within ÷ distance to others")
    names = [f"{group} ({size})" for group, size in sizes.items()]
    figure.legend(left.lines, names, loc="outside right center", frameon=False)
    return figure


def _draw(axes: Axes, curve: Curve, panel: str, quantity: str) -> None:
    """Plot the values of β at even steps, so that 0 and 0.1 can be told apart."""
    places = np.arange(len(curve.betas))
    [line] = axes.plot(places, curve.mean, marker="o", markersize=4)
    low, high = curve.mean - curve.spread, curve.mean + curve.spread
    axes.fill_between(places, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set_xticks(places, [f"{beta:g}" for beta in curve.betas])
    axes.set(xlabel="Labelling pressure β", ylabel=quantity)
    axes.set_title(panel, loc="left", fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
