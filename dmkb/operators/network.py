"""A multilayer perceptron that needs no tuning, after RealMLP (Holzmüller and others, 2024).

From the paper come the clipped inputs, a learnt scale for each feature, periodic embeddings,
weights divided by the root of their layer's width, and Adam in cycles. scikit-learn's perceptron
has none of these, and cannot be told which rows to stop on.
"""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from dmkb.operators.base import (
    Classifier,
    Operator,
    Regressor,
    check_count,
    check_positive,
    check_splitting,
    holdouts,
)
from dmkb.operators.columns import row_blocks
from dmkb.operators.deadline import current_deadline
from dmkb.operators.preprocessing import Indicators, filled, typical_values
from dmkb.operators.scaling import SmoothClip
from dmkb.values.arrays import Floats

Singles = NDArray[np.float32]

# Adam's decay rates for the mean gradient and its mean square.
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.95
_WEIGHT_DECAY = 0.02
# Each cycle of the learning rate is twice as long as the last.
_CYCLES = 4
# Small tables get smaller batches, and so enough steps.
_LEAST_BATCHES, _BATCH_ROWS = 8, (16, 256)
# The numbers that a feature's waves are mixed into.
_EMBEDDING_WIDTH = 4
# Labels are smoothed toward the classes' shares with the weight of so many rows. A few held-out
# rows may all be easy, and would then reward a certainty that few training rows cannot support.
_PRIOR_ROWS = 10
# One network stopped on fewer rows than these is erratic, so further splits add members.
_LEAST_HELD_ROWS = 50


class Perceptron:
    """Layers with SiLU between them. All parameters lie in one vector, so a step is a few calls.

    The columns `waved` also pass through cosines of learnt frequencies, and a linear map of those.
    """

    def __init__(self, widths: list[int], waved: Any, n_waves: int, random: Any) -> None:
        self.waved = waved
        waves = (len(waved), 1, n_waves)
        layers = list(pairwise([widths[0] + len(waved) * _EMBEDDING_WIDTH, *widths[1:]]))
        normal = random.standard_normal
        # Each part's first value, its factor on the learning rate, and whether it decays.
        parts = [
            (np.ones(widths[0]), 6.0, False),
            (normal(waves) * 0.2 * np.pi, 0.2 * np.pi, False),
            (random.uniform(-np.pi, np.pi, waves), 0.1, False),
            (normal((len(waved), n_waves, _EMBEDDING_WIDTH)) / max(n_waves, 1) ** 0.5, 0.1, True),
        ]
        for depth, (n_in, n_out) in enumerate(layers, 1):
            is_hidden = depth < len(layers)
            parts.append((normal((n_in, n_out)) * is_hidden / n_in**0.5, n_in**-0.5, True))
            parts.append((normal(n_out) * is_hidden, 0.1, False))
        self._shapes = [first.shape for first, _, _ in parts]
        sizes = [first.size for first, _, _ in parts]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self.vector = np.concatenate([first.ravel() for first, _, _ in parts], dtype=np.float32)
        self.rates = np.repeat([rate for _, rate, _ in parts], sizes).astype(np.float32)
        self.decays = np.repeat([decays for _, _, decays in parts], sizes).astype(np.float32)

    def outputs(self, rows: NDArray[Any]) -> Floats:
        return np.vstack([self.forward(block)[0] for block in row_blocks(rows)], dtype=np.float64)

    def forward(self, rows: Singles) -> tuple[Singles, Any]:
        """Return the outputs, and what `gradient` needs to know of the way there."""
        scale, frequencies, phases, mixing, *layers = self._parts(self.vector)
        angles = rows.T[self.waved, :, None] * frequencies + phases
        waves = np.cos(angles)
        embedded = (waves @ mixing).transpose(1, 0, 2).reshape(len(rows), -1)
        inputs, gates = [np.hstack([rows * scale, embedded])], []
        for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            sums = inputs[-1] @ weights + biases
            gates.append(0.5 + 0.5 * np.tanh(0.5 * sums))  # The logistic function.
            inputs.append(sums * gates[-1])
        return inputs[-1] @ layers[-2] + layers[-1], (rows, angles, waves, inputs, gates)

    def gradient(self, slope: Singles, trace: Any) -> Singles:
        """Return a loss's gradient in `vector`, given its gradient in the outputs."""
        rows, angles, waves, inputs, gates = trace
        _, _, _, mixing, *layers = self._parts(self.vector)
        gradient = np.empty_like(self.vector)
        of_scale, of_frequencies, of_phases, of_mixing, *of_layers = self._parts(gradient)
        for depth in reversed(range(len(inputs))):
            np.matmul(inputs[depth].T, slope, out=of_layers[2 * depth])
            slope.sum(axis=0, out=of_layers[2 * depth + 1])
            slope = slope @ layers[2 * depth].T
            if depth:
                slope *= gates[depth - 1] + inputs[depth] * (1 - gates[depth - 1])
        width = rows.shape[1]
        of_scale[:] = (slope[:, :width] * rows).sum(axis=0)
        slope = slope[:, width:].reshape(len(rows), -1, _EMBEDDING_WIDTH).transpose(1, 0, 2)
        of_mixing[:] = waves.transpose(0, 2, 1) @ slope
        slope = -np.sin(angles) * (slope @ mixing.transpose(0, 2, 1))
        of_frequencies[:] = rows.T[self.waved, None, :] @ slope
        of_phases[:] = np.ones((1, len(rows)), dtype=slope.dtype) @ slope
        return gradient

    def _parts(self, vector: Singles) -> list[Singles]:
        spans = zip(pairwise(self._starts), self._shapes, strict=True)
        return [vector[start:end].reshape(shape) for (start, end), shape in spans]


class _Network(Operator):
    def __init__(
        self,
        width: int = 128,
        depth: int = 3,
        n_waves: int = 0,
        epochs: int = 60,
        learning_rate: float = 0.07,
        cv: Any = 10,
        n_members: int = 1,
        random_state: Any = 0,
    ) -> None:
        self.width = width
        self.depth = depth
        self.n_waves = n_waves
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.cv = cv
        self.n_members = n_members
        self.random_state = random_state

    def _validate_params(self) -> None:
        for name in ("width", "depth", "epochs", "n_members"):
            check_count(name, getattr(self, name))
        check_count("n_waves", self.n_waves, least=0)
        check_positive("learning_rate", self.learning_rate, up_to=1)
        check_splitting(self.cv)

    def _fit_members(self, values: Floats, labels: NDArray[Any], targets: Floats) -> None:
        self._indicators = Indicators.of(values, self.categories_)
        expanded = self._indicators.with_gaps(values, self.categories_)
        self._fills = typical_values(expanded, {})
        self._clip = SmoothClip.of(expanded)
        rows, targets = self._rows(values), targets.astype(np.float32)
        # A line is all that a column of two values needs, and its gaps are a third.
        waved = np.flatnonzero([self.n_waves and len(np.unique(it)) > 3 for it in rows.T])
        widths = [rows.shape[1], *[self.width] * self.depth, targets.shape[1]]
        random, everything = check_random_state(self.random_state), np.arange(len(rows))
        parts = holdouts(self.cv, labels, len(rows), random) or [(everything, everything)]
        enough = np.searchsorted(np.cumsum([len(held) for _, held in parts]), _LEAST_HELD_ROWS) + 1
        parts = parts[: max(self.n_members, int(enough))]
        self.members_ = [Perceptron(widths, waved, self.n_waves, random) for _ in parts]
        for done, (member, (train, held)) in enumerate(zip(self.members_, parts, strict=True), 1):
            began = time.monotonic()
            epochs = self._descend(member, rows[train], targets[train], random)
            self._keep_best(member, epochs, rows[held], targets[held])
            if done < len(parts) and current_deadline().cuts(time.monotonic() - began):
                self.members_ = self.members_[:done]
                break

    def _descend(
        self, net: Perceptron, rows: Singles, targets: Any, random: Any
    ) -> Iterator[float]:
        """Take Adam's steps, and after each epoch yield how many cycles have passed."""
        size = int(np.clip(len(rows) // _LEAST_BATCHES, *_BATCH_ROWS))
        batches, step = max(len(rows) // size, 1), 0
        mean, square = np.zeros_like(net.vector), np.zeros_like(net.vector)
        classifies = is_classifier(self)
        for epoch in range(self.epochs):
            if epoch and current_deadline().cuts():
                return
            for batch in np.array_split(random.permutation(len(rows)), batches):
                outputs, trace = net.forward(rows[batch])
                errors = (softmax(outputs, axis=1) if classifies else outputs) - targets[batch]
                # Tiny errors would lead to denormal numbers, which are very slow.
                errors[np.abs(errors) < 1e-9] = 0
                gradient = net.gradient(errors / len(batch), trace) + 1e-15
                mean += (1 - _MOMENTUM) * (gradient - mean)
                square += (1 - _SQUARE_MOMENTUM) * (gradient * gradient - square)
                step += 1
                cycles = float(np.log2(1 + (2**_CYCLES - 1) * step / (self.epochs * batches)))
                rate = self.learning_rate * float(np.sin(np.pi * cycles)) ** 2
                unbiased = (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
                net.vector *= 1 - rate * _WEIGHT_DECAY * net.decays
                net.vector -= rate * unbiased * net.rates * mean / (np.sqrt(square) + 1e-8)
            yield cycles

    def _keep_best(
        self, net: Perceptron, epochs: Iterator[float], rows: Singles, targets: Any
    ) -> None:
        """Keep the epoch of the least held-out loss, and stop after a whole cycle without one."""
        best, least, found = net.vector.copy(), np.inf, 0.0
        for cycles in epochs:
            outputs = net.outputs(rows)
            if is_classifier(self):
                loss = -(log_softmax(outputs, axis=1) * targets).sum()
            else:
                loss = ((outputs - targets) ** 2).sum()
            if loss < least:
                best, least, found = net.vector.copy(), loss, cycles
            elif cycles >= max(np.round(found), 2) + 1:
                break
        net.vector = best

    def _rows(self, values: Floats) -> Singles:
        blocks = (self._indicators.with_gaps(it, self.categories_) for it in row_blocks(values))
        clipped = (self._clip.apply(filled(it, self._fills)) for it in blocks)
        return np.vstack([it.astype(np.float32) for it in clipped])

    def _outputs(self, values: Floats) -> Floats:
        """Return members by rows by outputs."""
        rows = self._rows(values).astype(np.float64)  # So a row's result is the same in any batch.
        return np.array([member.outputs(rows) for member in self.members_])


class NetworkClassifier(Classifier, _Network):
    """A perceptron of `depth` layers of `width` units, which prepares its own inputs.

    Nominal columns are one-hot, gaps get the mean, and all is scaled as by `SmoothClipScaler`.
    With `n_waves` above 0 each numeric feature also passes through so many learnt cosines, which
    lets the network follow sharp changes in it.

    Adam lowers the log loss for at most `epochs` epochs, in four cycles that peak at
    `learning_rate`. The epoch with the least loss on the held-out rows of the first split of `cv`
    is kept. `cv` is a splitter or a number of folds. The first `n_members` splits each give a
    network, as do further splits until 50 rows have been held out, and their predictions are
    averaged. `random_state` seeds the folds, weights and batches.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> NetworkClassifier(width=16).fit(X * 20, [0, 1, 1, 0] * 20).predict(X).tolist()
    [0, 1, 1, 0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train the networks."""
        values, labels, self.classes_ = self._learn_examples(X, y)
        certain = np.eye(len(self.classes_))[labels]
        doubt = _PRIOR_ROWS / (len(labels) + _PRIOR_ROWS)
        self._fit_members(values, labels, (1 - doubt) * certain + doubt * certain.mean(axis=0))
        return self

    def _probabilities(self, values: Floats) -> Floats:
        return np.asarray(softmax(self._outputs(values), axis=2).mean(axis=0))


class NetworkRegressor(Regressor, _Network):
    """The network of `NetworkClassifier`, with the squared error of the standardised target.

    `width`, `depth`, `n_waves`, `epochs`, `learning_rate`, `cv`, `n_members` and `random_state`
    mean the same.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train the networks."""
        values, target = self._learn_numbers(X, y)
        self._mean, self._deviation = target.mean(), target.std() or 1.0
        self._fit_members(values, target, (target[:, None] - self._mean) / self._deviation)
        return self

    def _predictions(self, values: Floats) -> Floats:
        return np.asarray(self._outputs(values).mean(axis=0)[:, 0] * self._deviation + self._mean)
