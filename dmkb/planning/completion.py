"""Adds to the core of a plan the repairs that it needs, by a forward search over the data."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import filterfalse, islice

from dmkb.planning.data import DataState
from dmkb.planning.faults import Fault, faults_of, step_faults
from dmkb.planning.network import TaskNetwork
from dmkb.planning.profiles import Chain, flat
from dmkb.planning.purposes import is_idle, without_idle_steps
from dmkb.values.workflow import Step

# A place in a plan: steps that are settled, or a repair task that is still open.
_Slot = Chain | str
_Excuse = Callable[[Fault], bool]


class Completer:
    def __init__(self, network: TaskNetwork) -> None:
        self._network, self._profiles, self._data = network, network.profiles, network.data
        self._cures = {
            task: {name for it in network.options[task] for name in self._profiles[it[-1]].removed}
            for task in network.repairs
        }

    def pieces(self, core: Chain) -> list[tuple[str, Chain]]:
        """Group steps by their tasks. One that does none, such as a wrapper, joins the next."""
        pieces: list[tuple[str, Chain]] = []
        waiting: Chain = ()
        for at, step in enumerate(core, 1):
            profile, waiting = self._profiles[step], (*waiting, step)
            wraps = profile.get("innerKey") and profile.task not in self._network.repairs
            if at == len(core):
                pieces.append(
                    (max(self._network.order, key=self._network.order.__getitem__), waiting)
                )
            elif profile.task in self._network.order and not wraps:
                pieces.append((profile.task, waiting))
                waiting = ()
        return pieces

    def _slots(self, core: Chain) -> list[_Slot]:
        """Put each repair that the core lacks in its place among the core's steps."""
        pieces = self.pieces(core)
        done = {task for task, piece in pieces if self._profiles[piece[-1]].removed}
        repairs = [
            it for it in self._network.order if it in self._network.repairs and it not in done
        ]
        slots: list[_Slot] = []
        for task, piece in pieces:
            # Steps of no known task change the features, so a wrapper must come after them.
            own = next(
                (at for at, it in enumerate(piece) if self._profiles[it].get("innerKey")), -1
            )
            due = [it for it in repairs if self._network.order[it] < self._network.order[task]]
            wrappers = [it for it in due if self._wraps(it)]
            slots += [
                *(it for it in due if it not in wrappers),
                piece[:own],
                *wrappers,
                piece[own:],
            ]
            repairs = repairs[len(due) :]
        return [it for it in slots if it]

    def _wraps(self, task: str) -> bool:
        return any(self._profiles[it[0]].get("innerKey") for it in self._network.options[task])

    def repaired(self, core: Chain, named: Container[Step] = ()) -> Chain | None:
        """Return a core's first completion, without those of its own steps that are idle."""
        for whole in islice(self.completions(core, named, may_have_idle=True), 1):
            plan = without_idle_steps(self._profiles, whole, self._data, lambda it: it[0] in named)
            if self._network.steering.admits(self._profiles.algorithms(plan)):
                return plan
        return None

    def completions(
        self, core: Chain, named: Container[Step] = (), may_have_idle: bool = False
    ) -> Iterator[Chain]:
        """Yield each way to add repairs that leaves no fault and no idle step, the plainest first.

        `named` are the steps that a user wrote. With `may_have_idle`, the core's own may be idle.
        """
        if not self._network.sequences:
            return
        slots = self._slots(core)
        if self._lasting_faults(core, slots, named):
            return
        for plan in self._filled(slots, self._data, self._excuse(slots, named)):
            judged = (at for at, it in enumerate(plan) if not (may_have_idle and it in core))
            if self._network.steering.admits(self._profiles.algorithms(plan)) and not any(
                is_idle(self._profiles, plan, at, self._data) for at in judged
            ):
                yield plan

    def lasting_faults(self, core: Chain, named: Container[Step]) -> list[Fault]:
        """List the core's faults that no further repair would mend."""
        return self._lasting_faults(core, self._slots(core), named)

    def _lasting_faults(
        self, core: Chain, slots: Sequence[_Slot], named: Container[Step]
    ) -> list[Fault]:
        curable, is_excused = self._curable(slots), self._excuse(slots, named)
        faults = faults_of(self._profiles, core, self._data)
        return [it for it in faults if it.cause not in curable and not is_excused(it)]

    def _curable(self, slots: Sequence[_Slot]) -> set[str]:
        return {name for it in slots if isinstance(it, str) for name in self._cures[it]}

    def _excuse(self, slots: Sequence[_Slot], named: Container[Step]) -> _Excuse:
        """A step that a template names stays, if it only does badly and no repair would help."""
        curable = self._curable(slots)
        return lambda it: it.kind == "handicap" and it.cause not in curable and it.step in named

    def _filled(
        self, slots: Sequence[_Slot], data: DataState, is_excused: _Excuse
    ) -> Iterator[Chain]:
        """Search forward, and yield each way to fill the slots in which no step has a fault."""
        if not slots:
            yield ()
            return
        slot, *later = slots
        for piece in self._ways(slot, later, data) if isinstance(slot, str) else [slot]:
            state = data
            for at, step in enumerate(piece, 1):
                faults = step_faults(self._profiles, step, state, not later and at == len(piece))
                if fault := next(filterfalse(is_excused, faults), None):
                    if sooner := self._with_repair_first(fault, piece, later):
                        yield from self._filled(sooner, data, is_excused)
                    break
                state = self._profiles.after(step, state)
            else:
                yield from ((*piece, *rest) for rest in self._filled(later, state, is_excused))

    def _with_repair_first(self, fault: Fault, piece: Chain, later: list[_Slot]) -> list[_Slot]:
        """Bring forward a repair that a step needs, as encoding is for an imputer of numbers."""
        tasks = (it for it in later if isinstance(it, str) and not self._wraps(it))
        if task := next((it for it in tasks if fault.cause in self._cures[it]), None):
            return [task, piece, *(it for it in later if it != task)]
        return []

    def _ways(self, task: str, later: Sequence[_Slot], data: DataState) -> list[Chain]:
        """List the ways to do a repair or to leave it, with first what later steps ask for."""
        cured = {
            it: self._profiles[it[-1]].removed & data.conditions.keys()
            for it in self._network.options[task]
        }
        if not any(cured.values()):
            return [] if task in self._network.required else [()]
        settled = flat(slot for slot in later if not isinstance(slot, str))
        refused = {it.cause for it in faults_of(self._profiles, settled, data)}
        asked = [it for it, names in cured.items() if names & refused]
        others = [it for it, names in cured.items() if names and not names & refused]
        return [*asked, *([] if task in self._network.required else [()]), *others]
