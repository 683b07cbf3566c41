"""Plans workflows by decomposing a task, as the hierarchical task network prescribes.

Each decomposition is a sequence of tasks. A plan fills those that are choices, such as selecting
and learning: that is its core. The repairs, such as imputing and scaling, complete it. A plan
has no fault and no idle step.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from functools import partial
from itertools import chain as joined
from itertools import islice, product
from math import prod
from random import Random

from dmkb.planning.completion import Completer
from dmkb.planning.data import DataState
from dmkb.planning.faults import faults_of
from dmkb.planning.network import TaskNetwork
from dmkb.planning.options import hyperparameters_of, with_settings
from dmkb.planning.profiles import Chain, Profiles, flat, is_chain
from dmkb.planning.purposes import may_matter, reasons_for, without_idle_steps
from dmkb.values.advice import StepReason
from dmkb.values.errors import DmkbError, LimitError
from dmkb.values.limits import MAX_SPACE_WORKFLOWS
from dmkb.values.planning.domain import Domain
from dmkb.values.planning.steering import Steering
from dmkb.values.words import enumerated
from dmkb.values.workflow import Step, Workflow
from dmkb.workflows.names import ARROW, label_of, step_label

# The cores that are tried for one learner, and the draws for one sample, before giving up.
_CORES_A_LEARNER, _DRAWS = 40, 2000


class Planner:
    """Samples, varies and completes the valid workflows for one table."""

    def __init__(self, domain: Domain, data: DataState, steering: Steering | None = None) -> None:
        self.data, self.profiles, self.steering = data, Profiles(domain), steering or Steering()
        self._network = TaskNetwork(self.profiles, data, self.steering)
        self._completer = Completer(self._network)

    def plainest(self) -> list[Workflow]:
        """Return the first plan of each learner that has one."""
        learners = {
            it: None for own in self._network.sequences for it in self._network.options[own[-1]]
        }
        plans = (self._first(self._cores_of(learner)) for learner in learners)
        return [self._workflow(it) for it in plans if it]

    def for_users_operators(self) -> list[Workflow]:
        """Return each learner's first plan with each operator that a user described."""
        domain, own = self.profiles.domain, self.steering
        programs = (it for it in domain.programs.values() if it.is_planned)
        algorithms = {it.algorithm for it in programs if it.algorithm and not it.operator.shipped}
        steered = (replace(own, wanted=[*own.wanted, {it}]) for it in sorted(algorithms))
        return [plan for it in steered for plan in Planner(domain, self.data, it).plainest()]

    def sample(self, random: Random) -> Workflow:
        """Draw a decomposition, a step for each task, and every hyperparameter."""
        for _ in range(_DRAWS if self._network.sequences else 0):
            options = [
                self._network.options[it]
                for it in self._network.choices(random.choice(self._network.sequences))
            ]
            core = flat(random.choice(it) for it in options) if all(options) else ()
            core = tuple(self._drawn(step, random) for step in core)
            if core and (plans := list(self._completer.completions(core))):
                return self._workflow(random.choice(plans))
        raise DmkbError("No valid workflow was found for this table.")

    def neighbors(self, workflow: Workflow, random: Random | None = None) -> Iterator[Workflow]:
        """Yield the plans that differ in one step or one setting, and in what that makes needed.

        With `random`, they come in a random order, so that the first few are a fair sample.
        """
        own = self.profiles.unfolded(workflow.body.steps)
        changed = [*self._with_other_steps(own), *self._with_other_settings(own)]
        if random:
            random.shuffle(changed)
        seen = {own}
        for core, new in changed:
            plan = self._completer.repaired(core)
            if plan and plan not in seen and all(step in plan for step in new):
                seen.add(plan)
                yield self._workflow(plan)

    def completed(self, template: Workflow, kinds: Mapping[str, Set[str]]) -> list[Workflow]:
        """Fill a template in every valid way, and add what each result needs.

        `kinds` has the algorithms that may stand for each placeholder among its operators. The
        steps that it names stay as they are, even if they are idle.
        """
        named, cores = self._cores_like(template, kinds)
        plans = (self._completer.repaired(core, named) for core in cores)
        return [self._workflow(it) for it in dict.fromkeys(plans) if it]

    def objection(self, template: Workflow, kinds: Mapping[str, Set[str]]) -> str | None:
        """Say what keeps a template from being completed, if it is one plain cause."""
        named, cores = self._cores_like(template, kinds)
        if not cores:
            return "Its last step, and no other, must be a learner for this target."
        faults = [self._completer.lasting_faults(core, named) for core in cores]
        return faults[0][0].reason if all(faults) else None

    def trimmed(self, workflow: Workflow) -> Workflow | None:
        """Return a workflow without the steps that are idle here, or None if it does not suit."""
        if not workflow.body.steps or not is_chain(workflow.body):
            return None
        whole = self.profiles.unfolded(workflow.body.steps)
        is_kept = partial(may_matter, self.profiles)
        plan = without_idle_steps(self.profiles, whole, self.data, is_kept)
        if any(it.kind != "handicap" for it in faults_of(self.profiles, plan, self.data)):
            return None
        if not self.steering.admits(self.profiles.algorithms(plan)):
            return None
        if plan == whole:
            return workflow
        trimmed = self._workflow(plan)
        if workflow.label in ("", label_of(workflow.body)):
            return trimmed
        return Workflow(trimmed.body, f"{workflow.label}, without {self._lost(workflow, trimmed)}")

    def reasons(self, workflow: Workflow) -> tuple[StepReason, ...]:
        """Say why each step is there."""
        return reasons_for(self.profiles, self.profiles.unfolded(workflow.body.steps), self.data)

    def _cores_of(self, learner: Chain) -> Iterator[Chain]:
        for sequence in self._network.sequences:
            *before, _ = self._network.choices(sequence)
            cores = product(*(self._network.options[task] for task in before), [learner])
            yield from map(flat, cores)

    def _first(self, cores: Iterable[Chain]) -> Chain | None:
        plans = map(self._completer.completions, islice(cores, _CORES_A_LEARNER))
        return next(joined.from_iterable(plans), None)

    def _cores_like(
        self, template: Workflow, kinds: Mapping[str, Set[str]]
    ) -> tuple[set[Step], list[Chain]]:
        """Return the steps that a template names, and each way to fill its other places."""
        written = self.profiles.unfolded(template.body.steps)
        named = {step for step in written if step.operator not in kinds}
        places = [[(it,)] if it in named else self._among(kinds[it.operator]) for it in written]
        if prod(map(len, places)) > MAX_SPACE_WORKFLOWS:
            raise LimitError(
                f"A template has over {MAX_SPACE_WORKFLOWS:,} workflows. Name narrower classes."
            )
        cores = map(flat, product(*places))
        return named, [it for it in cores if self._ends_with_learning(it, named)]

    def _ends_with_learning(self, core: Chain, named: Set[Step]) -> bool:
        """A learner that the user names earlier may be one that also transforms."""
        learning = {sequence[-1] for sequence in self._network.sequences}
        before = (self.profiles[it] for it in core[:-1] if it not in named)
        is_early = any(it.task in learning and not it.get("innerKey") for it in before)
        last = self.profiles[core[-1]].task
        return not is_early and (last in learning or last not in self._network.order)

    def _among(self, algorithms: Set[str]) -> list[Chain]:
        options = (it for task in self._network.order for it in self._network.options[task])
        return [it for it in options if self.profiles[it[-1]].algorithm in algorithms]

    def _drawn(self, step: Step, random: Random) -> Step:
        """Draw the hyperparameters, but for a choice that tells the operator's options apart."""
        program = self.profiles[step].program
        free = hyperparameters_of(program, self.data)
        drawn = {it.key: it.draw(random) for it in free if not (it.choices and it.usual[1:])}
        return with_settings(step, program, drawn)

    def _with_other_steps(self, own: Chain) -> Iterator[tuple[Chain, Chain]]:
        """Yield the chain with one task done otherwise, anew or no more, and the new steps."""
        pieces = self._completer.pieces(own)
        allowed = [set(self._network.choices(it)) for it in self._network.sequences]
        for task in self._network.order:
            others = [it for it in pieces if it[0] != task]
            for option in [*self._network.options[task], ()]:
                changed = [*others, (task, option)] if option else others
                if set(self._network.choices(it for it, _ in changed)) in allowed:
                    changed = sorted(changed, key=lambda it: self._network.order[it[0]])
                    yield flat(piece for _, piece in changed), option

    def _with_other_settings(self, own: Chain) -> Iterator[tuple[Chain, Chain]]:
        for at, step in enumerate(own):
            program, parameters = self.profiles[step].program, step.parameters
            for it in hyperparameters_of(program, self.data):
                for value in it.near(parameters.get(it.key, it.default)):
                    tuned = with_settings(step, program, {it.key: value})
                    yield (*own[:at], tuned, *own[at + 1 :]), (tuned,)

    def _workflow(self, plan: Chain) -> Workflow:
        """The label has every step and a mark, so that it is not that of any other workflow."""
        body = self.profiles.folded(plan)
        return Workflow(body, f"plan: {ARROW.join(map(step_label, body.steps))}")

    def _lost(self, whole: Workflow, trimmed: Workflow) -> str:
        lost = [step.operator for step in whole.body.walk()]
        for step in trimmed.body.walk():
            lost.remove(step.operator)
        labels = dict.fromkeys(self.profiles[Step(name)].label for name in lost)
        return enumerated(list(labels), most=len(labels))
