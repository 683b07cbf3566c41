"""Why a chain of steps would fail on a table, do badly there, or never end."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dmkb.planning.data import DataState
from dmkb.planning.profiles import Chain, Profile, Profiles, is_chain
from dmkb.values.workflow import Step

# An obstacle makes the step fail, a size is beyond its reach, and a handicap only harms it.
FaultKind = Literal["obstacle", "size", "handicap"]


class Fault(NamedTuple):
    step: Step
    kind: FaultKind
    # The condition's IRI, or the name of the limit or the hyperparameter.
    cause: str
    # If not, it rests on a presumption, or on a condition that only may hold.
    is_certain: bool
    # A sentence.
    reason: str
    # The place in the chain of the step, or of the composite that holds it.
    position: int = 0


def faults_of(profiles: Profiles, chain: Chain, data: DataState) -> Iterator[Fault]:
    """Yield the faults of every step, at any depth, in order."""
    for at, (step, state) in enumerate(zip(chain, profiles.before_each(chain, data), strict=True)):
        for fault in step_faults(profiles, step, state, is_last=at == len(chain) - 1):
            yield fault._replace(position=at)


def step_faults(profiles: Profiles, step: Step, data: DataState, is_last: bool) -> Iterator[Fault]:
    profile = profiles[step]
    passes_data_on = profile.members or (not is_last and profile.get("innerKey"))
    yield from _of_size(profile, data)
    yield from _of_conditions(profiles, profile, data, bool(passes_data_on))
    for hyperparameter, value in profile.counts:
        if value >= hyperparameter.ceiling(data.training_rows, data.features):
            reason = (
                f"{profile.label}'s {hyperparameter.key} of {value:,} is too much for the table."
            )
            # A selection keeps all that there is, but an extraction cannot make more of them.
            fails = hyperparameter.is_below_features and value > data.most_features
            kind: FaultKind = "obstacle" if fails and not profile.is_selection else "handicap"
            yield Fault(step, kind, hyperparameter.key, False, reason)
    for block in step.blocks:
        if block in profile.members and is_chain(block):
            inner = profiles.unfolded(block.steps)
            yield from faults_of(profiles, inner, profiles.after(step, data))
        else:
            # Nothing is known of what such steps get, but for the number of rows.
            rows = DataState(data.rows, 1, 1, data.classes, {})
            yield from (it for one in block.walk() for it in _of_size(profiles[one], rows))


def _of_conditions(
    profiles: Profiles, profile: Profile, data: DataState, passes_data_on: bool
) -> Iterator[Fault]:
    for name, finding in data.conditions.items():
        if name not in profile.refused or name not in profiles.domain.conditions:
            continue
        is_presumed = profile.statements.stances[name] == "presumed"
        if not (is_presumed and passes_data_on):
            condition = profiles.domain.conditions[name]
            is_known = not is_presumed or (profile.is_verified and not profile.step.blocks)
            yield Fault(
                profile.step,
                "obstacle" if condition.is_fatal else "handicap",
                name,
                is_known and name not in data.doubtful,
                f"{profile.label} {condition.need}, and {finding}.",
            )


def _of_size(profile: Profile, data: DataState) -> Iterator[Fault]:
    for limit, noun, least, most in (
        ("maxRows", "rows", data.rows, data.rows),
        ("maxFeatures", "features", data.features, data.most_features),
        ("maxClasses", "classes", data.classes, data.classes),
    ):
        if most > (feasible := profile.get(limit, most)):
            found = f"there are {least:,}" if least > feasible else f"there may be {most:,}"
            reason = f"{profile.label} is feasible up to {feasible:,.0f} {noun}, and {found}."
            yield Fault(profile.step, "size", limit, least > feasible, reason)
