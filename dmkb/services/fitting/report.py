"""What `fit` answers: the model, what it is made of, and what it is worth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dmkb.values.options import option
from dmkb.values.results import Estimate
from dmkb.values.words import recalls_in_words, score

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from dmkb.models.fitted import FittedModel


@dataclass(frozen=True)
class Try:
    """A workflow's line on the leaderboard."""

    workflow: str
    label: str
    # On the held-out rows, with the calibration and the threshold that the ensemble would give it.
    score: float | None
    # Processor time.
    seconds: float
    # Its share of the ensemble, which is 0 unless it is a member.
    weight: float
    # Why it was tried.
    reason: str
    # Why it has no score.
    failure: str | None


@dataclass(frozen=True, repr=False)
class Fit:
    name: str
    # The dataset's size and target, as it was read.
    summary: str
    task: str
    metric: str
    # How rows were held out, in a sentence, and which new rows the estimate is therefore for.
    validation: str
    new_rows: str
    # The score to expect, with its 95% interval. It allows for choosing the weights.
    estimate: Estimate
    # The score of the best constant prediction, and whether the model's is clearly better.
    baseline: float
    beats_baseline: bool
    # The heaviest first.
    members: tuple[Try, ...]
    # The best first.
    leaderboard: tuple[Try, ...]
    # The best workflow that the class filters rule out, where one was tried.
    ruled_out: Try | None
    # By how much shuffling a feature raises the squared error, as a share of a constant's.
    importances: Mapping[str, float]
    # A model of one tree or one linear function, written out.
    rules: str | None
    # For each class, the share of its held-out rows that the model found.
    recalls: Mapping[str, float]
    # The columns that give the target away.
    leaks: tuple[str, ...]
    notes: tuple[str, ...]
    # On the clock.
    seconds: float
    # Where the model was saved.
    output: str | None
    _identifier_notes: tuple[str, ...]
    _model: FittedModel = field(compare=False)
    # The held-out rows' target, the model's numbers or probabilities for them, its answers, and
    # the names of the classes.
    _held_out: tuple[NDArray[Any], NDArray[Any], NDArray[Any], tuple[str, ...]] = field(
        compare=False
    )

    @property
    def model(self) -> FittedModel:
        return self._model

    def verdict(self) -> Iterator[str]:
        """Say what the model is worth, a paragraph at a time."""
        estimate = self.estimate
        yield (
            f"Expect {self.metric} {score(estimate.value)} on {self.new_rows} (95% interval "
            f"{score(estimate.low)} to {score(estimate.high)}). A constant guess scores "
            f"{score(self.baseline)}."
        )
        if not self.beats_baseline:
            yield "Nothing beats guessing: the model is not clearly better."
        if self.leaks:
            gives, it_is = ("gives", "it is") if len(self.leaks) == 1 else ("give", "they are")
            yield (
                f"{' and '.join(map(repr, self.leaks))} {gives} the target away. Unless {it_is} "
                f"known at the time of a prediction, pass {option('ignore', list(self.leaks))}."
            )
        if self.ruled_out:
            best = next(it for it in self.leaderboard if it.score is not None)
            yield (
                f"What the filters cost: the best workflow that they admit scored "
                f"{score(best.score)}, and one that they rule out {score(self.ruled_out.score)} "
                f"({self.ruled_out.label})."
            )
        if self.recalls:
            yield recalls_in_words(self.recalls)

    def __repr__(self) -> str:
        members = (f"{it.weight:5.0%}  {it.label}" for it in self.members)
        return "\n".join([f"A model of {self.name}. {self.validation}", *members, *self.verdict()])
