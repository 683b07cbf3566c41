"""A fitted model's errors on held-out rows, and how well it knows them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dmkb.plots.style import ACCENT, INK, MUTED, WARM, finished

if TYPE_CHECKING:
    from dmkb.services.fitting.report import Fit

_MOST_POINTS = 3_000
_MOST_BINS, _ROWS_A_BIN = 10, 25
_NAMED_CLASSES, _COUNTED_CLASSES = 30, 8


def errors_figure(found: Fit) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    truth, output, answers, names = found._held_out
    if (intervals := found.model.ensemble.intervals) is None:
        _confusions(left, truth, answers, names)
        _reliability(right, truth, output, names)
    else:
        shown = np.argsort(output)[:: -(-len(output) // _MOST_POINTS)]
        _residuals(left, truth[shown], output[shown], intervals.around(output[shown]))
        _binned_means(right, output, truth, "Mean prediction", "Mean target")
    figure.suptitle(f"{found.name}: the model on held-out rows", color=INK, parse_math=False)
    return finished(figure)


def _confusions(axes: Axes, truth: NDArray[Any], answers: NDArray[Any], names: Any) -> None:
    counts = np.zeros((len(names), len(names)), dtype=np.int64)
    np.add.at(counts, (truth, answers), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    shown = [name[:20] for name in names] if len(names) <= _NAMED_CLASSES else []
    axes.set_xticks(range(len(shown)), shown, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(shown)), shown, parse_math=False)
    for (row, column), count in np.ndenumerate(counts) if len(names) <= _COUNTED_CLASSES else ():
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set(title="Errors", xlabel="Predicted class", ylabel="True class")


def _reliability(axes: Axes, truth: NDArray[Any], probabilities: NDArray[Any], names: Any) -> None:
    if len(names) == 2:
        given, holds, what = probabilities[:, 1], truth == 1, f"of {names[1][:30]}"
    else:
        given, holds = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        what = "of the likeliest class"
    _binned_means(axes, given, holds, f"Probability {what}", "Share of rows where it is true")


def _residuals(axes: Axes, truth: NDArray[Any], output: NDArray[Any], ends: NDArray[Any]) -> None:
    low, high = ends.T - output
    axes.fill_between(output, low, high, color=WARM, alpha=0.15, lw=0, label="90% interval")
    axes.scatter(output, truth - output, s=6, color=ACCENT, alpha=0.4, linewidths=0)
    axes.axhline(0, color=MUTED, lw=1)
    axes.set(title="Errors", xlabel="Prediction", ylabel="Target minus prediction")
    axes.legend(frameon=False)


def _binned_means(axes: Axes, said: NDArray[Any], true: NDArray[Any], x: str, y: str) -> None:
    """Points on the diagonal are calibrated."""
    bins = np.array_split(np.argsort(said), np.clip(len(said) // _ROWS_A_BIN, 1, _MOST_BINS))
    means = np.array([(said[rows].mean(), true[rows].mean()) for rows in bins])
    margin = np.array([1.96 * true[rows].std() / np.sqrt(len(rows)) for rows in bins])
    # A mean cannot lie outside the values, as a share cannot lie outside 0 to 1.
    margins = np.clip([means[:, 1] - true.min(), true.max() - means[:, 1]], 0, margin)
    axes.plot(*[[means.min(), means.max()]] * 2, color=MUTED, lw=1, ls="--")
    axes.errorbar(means[:, 0], means[:, 1], margins, color=ACCENT, marker="o", ms=4)
    axes.set(title="Calibration", ylabel=y)
    axes.set_xlabel(x, parse_math=False)
