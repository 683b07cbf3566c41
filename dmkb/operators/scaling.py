"""Scaling that outliers do not disturb, and that keeps them in order but near."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from dmkb.operators.base import Operator
from dmkb.operators.columns import row_blocks
from dmkb.values.arrays import Floats

_BOUND = 3.0


class SmoothClipScaler(OneToOneFeatureMixin, TransformerMixin, Operator):  # type: ignore[misc]
    """Centre on the median, divide by the interquartile range, and clip smoothly to (-3, 3).

    The clip is z / sqrt(1 + (z / 3)²), as in Holzmüller, Grinsztajn and Steinwart (2024). A
    column whose quartiles are equal is divided by half its range. A missing value becomes 0.

    >>> SmoothClipScaler().fit_transform([[1.0], [2.0], [3.0], [4.0], [1e9]]).round(2).ravel()
    array([-0.95, -0.49,  0.  ,  0.49,  3.  ])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's median and spread."""
        values = self._learn_features(X)
        if self.categories_:
            name = X.columns[min(self.categories_)]
            raise ValueError(f"Column {name!r} is nominal. Put an encoder before the scaler.")
        self._clip = SmoothClip.of(values)
        return self

    def transform(self, X: Any) -> Floats:
        """Return X scaled and clipped, as an array."""
        values = self._read_features(X)
        return self._clip.apply(values)


@dataclass(frozen=True)
class SmoothClip:
    medians: Floats
    # Infinite for a constant column, which so gives 0 for any value.
    spreads: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        gaps = np.isnan(values)
        quantile: Any = np.nanquantile if gaps.any() else np.quantile
        is_empty = gaps.all(axis=0)
        known = np.where(is_empty, 0.0, values) if is_empty.any() else values
        low, first, median, third, high = quantile(known, [0, 0.25, 0.5, 0.75, 1], axis=0)
        spreads = np.where(third > first, third - first, (high - low) / 2)
        return cls(median, np.where(spreads > 0, spreads, np.inf))

    def apply(self, values: Floats) -> Floats:
        scaled = values - self.medians
        for block in row_blocks(scaled):
            block[:] = np.nan_to_num(block / self.spreads)
            block /= np.hypot(1, block / _BOUND)
        return scaled
