"""What each step of a chain is for. A step is needed if taking it out makes a new fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from dmkb.planning.data import MISSING, NOMINAL, UNSCALED, DataState
from dmkb.planning.faults import Fault, faults_of
from dmkb.planning.profiles import Chain, Profile, Profiles, is_chain
from dmkb.values.advice import StepReason
from dmkb.values.words import enumerated
from dmkb.values.workflow import Block
from dmkb.workflows.names import step_label


def is_idle(profiles: Profiles, chain: Chain, at: int, data: DataState) -> bool:
    """Tell whether a step selects all that there is, or repairs what is no fault."""
    profile = profiles[chain[at]]
    is_repair = profile.task in profiles.domain.network.repairs and profile.removed
    if at == len(chain) - 1 or not (is_repair or profile.is_selection):
        return False
    state = [*profiles.before_each(chain[: at + 1], data)][-1]
    if profile.is_selection:
        return (profile.output_size or 1) >= state.most_features
    if profile.removed.isdisjoint(state.conditions):
        return True
    return not _gains(profiles, profile, state) and not _averted(profiles, chain[at:], state)


def may_matter(profiles: Profiles, chain: Chain) -> bool:
    """Tell whether the first step may change the results, even where no later one needs it."""
    first = profiles[chain[0]]
    later = [profiles[it] for it in Block("", chain[1:], ()).walk()]
    if first.get("hasOwnUse") or any(it.get("isOpaque") for it in later):
        return True
    return UNSCALED in first.removed and not all(
        it.get("innerKey") or it.statements.stances.get(UNSCALED) == "takes" for it in later
    )


def without_idle_steps(
    profiles: Profiles, chain: Chain, data: DataState, is_kept: Callable[[Chain], bool]
) -> Chain:
    """Take out the idle steps at every depth. `is_kept` gets a step with those that follow it."""
    at = 0
    while at < len(chain):
        if not is_kept(chain[at:]) and is_idle(profiles, chain, at, data):
            chain = chain[:at] + chain[at + 1 :]
        else:
            at += 1
    last, members = chain[-1], profiles[chain[-1]].members
    if not members or is_kept((last,)):
        return chain
    state = profiles.after(last, [*profiles.before_each(chain, data)][-1])

    def trimmed(block: Block) -> Block:
        if not (block in members and block.steps and is_chain(block)):
            return block
        steps = without_idle_steps(profiles, profiles.unfolded(block.steps), state, is_kept)
        return profiles.folded(steps, block.name)

    if (blocks := tuple(map(trimmed, last.blocks))) == last.blocks:
        return chain
    # What the members have lost may have been all that needed an earlier step.
    return without_idle_steps(profiles, (*chain[:-1], replace(last, blocks=blocks)), data, is_kept)


def reasons_for(profiles: Profiles, chain: Chain, data: DataState) -> tuple[StepReason, ...]:
    """Say why each step is there."""
    return tuple(
        StepReason(
            step_label(step, with_blocks=not profiles[step].members),
            step.operator,
            " ".join(_sentences(profiles, chain[at:], state)),
        )
        for at, (step, state) in enumerate(
            zip(chain, profiles.before_each(chain, data), strict=True)
        )
    )


def _sentences(profiles: Profiles, chain: Chain, data: DataState) -> Iterator[str]:
    """Speak of the first step of the chain."""
    profile = profiles[chain[0]]
    # Of the steps that would fail for one cause, the last speaks, which is mostly the learner.
    averted = {it.cause: it.reason for it in _averted(profiles, chain, data)}
    yield from averted.values()
    if not averted:
        yield from (f"{it[0].upper()}{it[1:]}." for it in _gains(profiles, profile, data))
        yield profile.get("definition") or "It is an algorithm that you described."
    if profile.is_selection and (size := profile.output_size):
        width = f"{'up to ' * (data.features < data.most_features)}{data.most_features:,}"
        yield f"It keeps {size:,} of {width} features."
    if len(chain) == 1 and not profile.members:
        taken = (it for it in (MISSING, NOMINAL, UNSCALED) if it not in profile.refused)
        labels = [profiles.domain.conditions[it].label for it in taken if it in data.conditions]
        if labels:
            yield f"It takes {enumerated(labels)} as they are."


def _gains(profiles: Profiles, profile: Profile, data: DataState) -> list[str]:
    """Word the conditions that the step removes, and that are worth it even if none demands it."""
    conditions = profiles.domain.conditions
    return [
        finding
        for name, finding in data.conditions.items()
        if name in profile.removed and name in conditions and conditions[name].is_worth_removing
    ]


def _averted(profiles: Profiles, chain: Chain, data: DataState) -> list[Fault]:
    """List the faults that the chain would have only without its first step."""
    if not (without := list(faults_of(profiles, chain[1:], data))):
        return []
    anyway = {(it.step, it.cause) for it in faults_of(profiles, chain, data)}
    return [it for it in without if (it.step, it.cause) not in anyway]
