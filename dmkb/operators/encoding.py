"""Dates as their calendar parts, and tables of any columns as arrays of numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dmkb.operators.base import Operator, check_count, check_splitting, splits
from dmkb.operators.preprocessing import Indicators, filled, typical_values
from dmkb.values.arrays import Floats

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DAYS_A_YEAR = 365.25
# A value's mean is drawn to the overall mean with the weight of so many rows. scikit-learn's own
# estimate of that weight is 0 for a value that has one row.
_PRIOR_ROWS = 10.0


class DateEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replace each column of timestamps by its days since 1970, and add its calendar parts.

    The parts are the month, the day of the month, the weekday (nominal), the hour, and the sine
    and cosine of the time of year and of day. One that is constant in training is left out. Times
    with a zone count by their own clock. Other columns, and arrays, pass unchanged.

    >>> frame = pd.DataFrame({"sold": pd.to_datetime(["1970-01-02", "1970-01-05"])})
    >>> DateEncoder().fit_transform(frame).iloc[1, :3].to_dict()
    {'sold': 4.0, 'sold: day': 5.0, 'sold: weekday': 'Mon'}
    """

    # dmkb gives timestamps to a first step that says so, and numbers of days to any other.
    takes_dates = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which columns are dates, and which of their parts vary."""
        rows = self._validated(X, reset=True)
        self.parts_: dict[int, list[str]] = {}
        for position, dtype in enumerate(getattr(rows, "dtypes", ())):
            if dtype.kind == "M":
                parts = _calendar(_local(rows.iloc[:, position]))
                self.parts_[position] = [str(name) for name in parts if parts[name].nunique() > 1]
        return self

    def transform(self, X: Any) -> Any:
        """Return X with numbers of days for its dates, and their parts after its last column."""
        check_is_fitted(self)
        rows = self._validated(X, reset=False)
        if not self.parts_:
            return rows
        frame, added = pd.DataFrame(rows).copy(), []
        for position, names in self.parts_.items():
            times = _local(frame.iloc[:, position])
            days = (times - np.datetime64(0, "s")) / np.timedelta64(1, "D")
            frame.isetitem(position, days.to_numpy())
            added.append(_calendar(times)[names])
        return pd.concat([frame, *added], axis=1).set_axis(self.get_feature_names_out(), axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the columns' names, with `column: part` for a calendar part."""
        names = list(OneToOneFeatureMixin.get_feature_names_out(self, input_features))
        for position, parts in self.parts_.items():
            for part in parts:
                name = f"{names[position]}: {part}"
                while name in names:
                    name += "'"
                names.append(name)
        return np.array(names, dtype=object)

    def _validated(self, X: Any, reset: bool) -> Any:
        is_frame = isinstance(X, pd.DataFrame)
        return validate_data(
            self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan"
        )


def _local(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind != "M" and column.notna().any():
        raise ValueError(f"Column {column.name!r} held timestamps in training, not {column.dtype}.")
    return pd.to_datetime(column).dt.tz_localize(None)


def _calendar(times: "pd.Series[Any]") -> pd.DataFrame:
    hour = times.dt.hour + times.dt.minute / 60
    weekday = pd.Categorical.from_codes(
        times.dt.day_of_week.fillna(-1).astype(int), pd.Index(_WEEKDAYS)
    )
    parts = {"month": times.dt.month, "day": times.dt.day, "weekday": weekday, "hour": hour}
    for cycle, share in (("year", (times.dt.day_of_year - 1) / _DAYS_A_YEAR), ("day", hour / 24)):
        angle = 2 * np.pi * share
        # Rounded, the sines of midnight and noon are the same.
        parts |= {f"sine of {cycle}": np.sin(angle).round(12)}
        parts |= {f"cosine of {cycle}": np.cos(angle).round(12)}
    return pd.DataFrame(parts).astype({"month": float, "day": float})


class MixedEncoder(TransformerMixin, Operator):  # type: ignore[misc]
    """Turn a table of numbers, names and gaps into an array of numbers without gaps.

    A nominal column gets a 0/1 column for each of its `max_categories` most frequent values. If
    it has more, it also gets scikit-learn's target encoding: the shrunken mean of the target for
    each value, or of each class's indicator. `target_type` is "classes" or "continuous".
    `fit_transform` encodes each row by the other folds of `cv`, a splitter or a number of folds
    that `random_state` shuffles, so that no row sees its own target.

    Missing and unseen values get the column's mean, and a column that had gaps in training gets
    a 0/1 column that marks them.

    >>> frame = pd.DataFrame({"age": [20, None, 40], "sex": ["f", "m", "f"]})
    >>> MixedEncoder().fit(frame, [0, 1, 0]).get_feature_names_out().tolist()
    ['age', 'sex=m', 'age is missing']
    """

    def __init__(
        self,
        max_categories: int = 16,
        target_type: str = "classes",
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.max_categories = max_categories
        self.target_type = target_type
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _validate_params(self) -> None:
        check_count("max_categories", self.max_categories)
        check_splitting(self.cv)
        if self.target_type not in ("classes", "continuous"):
            raise ValueError(
                f"target_type must be 'classes' or 'continuous', not {self.target_type!r}."
            )

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the columns' values, means and target means."""
        self._learn(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Floats:
        """Fit, and return the training rows with cross-fitted target means."""
        values, target = self._learn(X, y)
        codes, means = values[:, self._many], np.empty((len(values), 0))
        if self._many:
            # Forward in time the earliest rows are never held out, so they make one more fold.
            folds = np.full(len(values), -1)
            random = check_random_state(self.random_state)
            for fold, (_, held) in enumerate(splits(self.cv, target, random)):
                folds[held] = fold
            means = _target_means(self._encoders, codes)
            for is_held in (folds == fold for fold in np.unique(folds)):
                if not is_held.all():
                    encoders = self._fit_encoders(codes[~is_held], target[~is_held])
                    means[is_held] = _target_means(encoders, codes[is_held])
        return np.hstack([*self._plain(values), means])

    def transform(self, X: Any) -> Floats:
        """Return X as an array of numbers."""
        values = self._read_features(X)
        means = [_target_means(self._encoders, values[:, self._many])] if self._many else []
        return np.hstack([*self._plain(values), *means])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the columns' names, with `column=value` for an indicator."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        expanded = self._indicators.names(names, self.categories_)
        expanded += [f"{name} is missing" for name in names[self._incomplete]]
        for code in self._encoded:
            what = "mean target" if code is None else f"share of {self._classes[code]}"
            expanded += [f"{name}: {what}" for name in names[self._many]]
        return np.array(expanded, dtype=object)

    def _learn(self, X: Any, y: Any) -> tuple[Floats, NDArray[Any]]:
        target: NDArray[Any]
        self._encoded: list[int | None] = [None]
        if self.target_type == "continuous":
            values, target = self._learn_numbers(X, y)
        else:
            values, target, self._classes = self._learn_examples(X, y)
            # Of two classes, one's share tells the other's.
            self._encoded = list(range(len(self._classes) == 2, len(self._classes)))
        self._indicators = Indicators.of(values, self.categories_, self.max_categories)
        self._fills = typical_values(self._indicators.with_gaps(values, self.categories_), {})
        gaps = np.isnan(values)
        self._incomplete = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        most = max(self.max_categories, 2)
        self._many = [at for at, seen in self.categories_.items() if len(seen) > most]
        self._encoders = self._fit_encoders(values[:, self._many], target) if self._many else []
        return values, target

    def _fit_encoders(self, codes: Floats, target: NDArray[Any]) -> list[Any]:
        """Fit one for each class, so that a fold which lacks a class gives the same columns."""
        columns = (target if code is None else 1.0 * (target == code) for code in self._encoded)
        encoder = TargetEncoder(target_type="continuous", smooth=_PRIOR_ROWS)
        return [clone(encoder).set_output(transform="default").fit(codes, it) for it in columns]

    def _plain(self, values: Floats) -> list[NDArray[Any]]:
        expanded = filled(self._indicators.with_gaps(values, self.categories_), self._fills)
        return [expanded, np.isnan(values[:, self._incomplete])]


def _target_means(encoders: list[Any], codes: Floats) -> Floats:
    return np.hstack([encoder.transform(codes) for encoder in encoders])
