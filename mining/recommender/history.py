"""Imported results as further scenarios of how dmkb's own workflows will compare.

Scores under two protocols are never ranked together. An imported dataset only says how some
learners differ on it. The known dataset on which they differ most alike says the rest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dmkb.mining.recommender.scenarios import Scenarios
from dmkb.values.arrays import Flags, Floats, Integers

# The imports count as at most so many known datasets, and as half that from so many studies on.
_MOST_DATASETS, _HALF_WAY = 100, 20
# No workflow that did not run on an imported dataset has less than this quantile of its regrets.
_LEAST_ESTIMATE = 0.25


@dataclass(frozen=True, eq=False)
class History:
    # Imported datasets by learners' algorithms, with NaN for what did not run. Each has two.
    regrets: pd.DataFrame
    studies: Sequence[str]
    # The algorithm of each workflow's learner, by the workflow's IRI.
    learners: Mapping[str, str | None]

    @cached_property
    def weights(self) -> Floats:
        """Each imported dataset's say, of which a study has one share."""
        studies = pd.Series(self.studies)
        return np.asarray(1 / studies.map(studies.value_counts()) / studies.nunique())

    def share(self, known_datasets: int) -> float:
        """A team's few datasets count for more than known ones, and a benchmark's many for less."""
        studies = len(set(self.studies))
        worth = _MOST_DATASETS * studies / (studies + _HALF_WAY)
        return worth / (worth + known_datasets)

    def joined(self, own: Scenarios, workflows: Sequence[str], loss_power: float) -> Scenarios:
        """Add a scenario for each imported dataset. `workflows` are the columns of `own`."""
        learners = np.array([self.learners.get(iri) for iri in workflows], dtype=object)
        members = np.array([learners == algorithm for algorithm in self.regrets.columns])
        # An import's "CatBoost" stands for the workflow of CatBoost that dmkb would choose.
        order = np.lexsort((own.mean, own.tiers))
        chosen = order[members[:, order].argmax(axis=1)]
        theirs = np.where(members.any(axis=1), self.regrets.to_numpy(float), np.nan)
        usable = np.isfinite(theirs).sum(axis=1) > 1
        if not usable.any():
            return own
        added = np.array([_scenario(row, own.regrets, chosen, members) for row in theirs[usable]])
        share = self.share(len(own.regrets))
        weights = share * self.weights[usable] / self.weights[usable].sum()
        return replace(
            own,
            regrets=np.vstack([own.regrets, added]),
            losses=np.vstack([own.losses, added**loss_power]),
            weights=np.concatenate([(1 - share) * own.weights, weights]),
        )


def _scenario(theirs: Floats, known: Floats, chosen: Integers, members: Flags) -> Floats:
    """Move each learner's workflows on the nearest known dataset, until they differ as imported."""
    ran = np.isfinite(theirs)
    gaps = theirs[ran] - known[:, chosen[ran]]
    gaps -= gaps.mean(axis=1, keepdims=True)
    nearest = np.argmin((gaps**2).sum(axis=1))
    moved = known[nearest] + gaps[nearest] @ members[ran]
    measured = theirs[ran] - theirs[ran].min()
    # As where the meta-model fills a gap, only a measured score can win.
    regrets = np.maximum(moved - moved[chosen[ran]].min(), np.quantile(measured, _LEAST_ESTIMATE))
    regrets[chosen[ran]] = measured
    return np.asarray(regrets)
