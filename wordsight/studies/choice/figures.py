"""The first paper's Figures 2, 3 and 4."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special, stats

from wordsight.studies.choice.regression import Fit, Numbers
from wordsight.studies.choice.selection import Selection
from wordsight.studies.report import new_figure

INK, GREY, BLUE, RED = "#1c1c1c", "#b4b4b4", "#1f6fb2", "#d1495b"
AXIS_TITLES = {"concreteness": "Concreteness", "mean_similarity": "Mean cosine to the experience"}


def conditions(shares: Mapping[str, Numbers]) -> Figure:
    """Figure 2. For each condition, `shares` has how often each word's prediction was chosen."""
    figure, axes = _performance()
    for place, words in enumerate(shares.values()):
        spread = np.linspace(-0.2, 0.2, len(words) + 2)[1:-1]
        axes.scatter(place + spread, words, s=9, color=GREY, linewidths=0)
        reach = stats.t.ppf(0.975, len(words) - 1) * stats.sem(words) if len(words) > 1 else None
        axes.errorbar(place, words.mean(), reach, fmt="o", color=BLUE, capsize=5)
    axes.set_xticks(range(len(shares)), [name.replace("/", "\n") for name in shares])
    axes.set_xlim(-0.6, len(shares) - 0.4)
    return figure


def candidates(concreteness: Numbers, similarity: Numbers, selection: Selection) -> Figure:
    """Figure 3: every candidate word, with the selected ones marked."""
    figure = new_figure(7, 5)
    axes = figure.subplots()
    axes.scatter(concreteness, similarity, s=6, color=GREY, linewidths=0, label="candidate")
    if selection.edges:
        across, up = selection.edges
        axes.vlines(across, up[0], up[-1], colors=RED, linewidths=0.5)
        axes.hlines(up, across[0], across[-1], colors=RED, linewidths=0.5)
        axes.plot(across[[0, -1, -1, 0, 0]], up[[0, 0, -1, -1, 0]], color=INK, linewidth=1)
        rows = selection.rows
        axes.scatter(concreteness[rows], similarity[rows], s=9, color=INK, label="selected")
    else:
        for (name, rows), marker in zip(selection.cells.items(), "osD^v", strict=False):
            axes.scatter(concreteness[rows], similarity[rows], s=18, marker=marker, label=name)
    axes.set(xlabel=AXIS_TITLES["concreteness"], ylabel=AXIS_TITLES["mean_similarity"])
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def slope(predictor: str, values: Numbers, shares: Numbers, fit: Fit) -> Figure:
    """Figure 4, from a fit with this one predictor, shifted to a minimum of zero."""
    figure, axes = _performance()
    grid = np.linspace(values.min(), values.max(), 100)
    design = np.column_stack([np.ones_like(grid), grid - values.min()])
    log_odds = design @ fit.estimates
    reach = 1.96 * np.sqrt(np.einsum("ij,jk,ik->i", design, fit.covariance, design))
    axes.scatter(values, shares, s=9, color=GREY, linewidths=0)
    low, high = special.expit([log_odds - reach, log_odds + reach])
    axes.fill_between(grid, low, high, color=BLUE, alpha=0.25, linewidth=0)
    axes.plot(grid, special.expit(log_odds), color=BLUE)
    axes.set_xlabel(AXIS_TITLES[predictor])
    return figure


def _performance() -> tuple[Figure, Axes]:
    figure = new_figure(7, 4)
    axes = figure.subplots()
    axes.axhline(0.5, color=INK, linestyle="--", linewidth=0.8)
    axes.set(ylim=(-0.02, 1.02), ylabel="Share of choices for the prediction")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
