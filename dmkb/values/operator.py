"""What the graph says of an operator, and which operator a name in other people's records means."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from dmkb.values.workflow import Block, Step, Workflow

# The wrapper that decides as if the classes were equally common.
BALANCING = "dmkb.operators.BalancedPriorClassifier"
# How the names begin of the learners that stop at a deadline, with what they have learnt by then.
HEEDING_DEADLINES = ("dmkb.operators.Booster", "dmkb.operators.Network")


@dataclass(frozen=True)
class Operator:
    name: str
    label: str
    # The import path of the estimator class. Operators of other tools have none.
    python_class: str | None = None
    # Raised when a correction changes the operator's results.
    revision: int = 0
    # Other names by which spaces and imports may call it.
    aliases: tuple[str, ...] = ()
    # False if a user's file brought it in.
    shipped: bool = True


def revision_of(workflow: Workflow, operators: Mapping[str, Operator]) -> int:
    """Sum the revisions of the workflow's operators, as an experiment records them."""
    steps = workflow.body.walk()
    return sum(operators[step.operator].revision for step in steps if step.operator in operators)


_PRIVATE_MODULE = re.compile(r"\._\w+(?=\.)")
_WEKA_PACKAGE = re.compile(r"^weka\.(\w+\.)+")


class Spellings:
    """Knows import paths, class names, labels and aliases, whatever their case and spacing."""

    def __init__(self, operators: Iterable[Operator]) -> None:
        self._by_spelling: dict[str, dict[str, Operator]] = defaultdict(dict)
        for operator in operators:
            for spelling in _spellings(operator):
                self._by_spelling[folded(spelling)][operator.name] = operator
        self.meaning = cache(self._meaning)

    def candidates(self, written: str) -> list[str]:
        """List the operators that fit best: by full name, else those of scikit-learn, else all.

        Of several, a user's own come first, since they may be older than a shipped namesake.
        """
        path = public_name(written)
        found = self._by_spelling.get(folded(path)) or self._in_same_package(path)
        by_name = [name for name in found if folded(name) == folded(path)]
        of_scikit_learn = [name for name in found if name.startswith("sklearn.")]
        by_class = [name for name in found if folded(name).endswith(f".{folded(path)}")]
        runnable = [name for name in by_class if found[name].python_class]
        best = by_name or of_scikit_learn or runnable or list(found)
        return sorted([name for name in best if not found[name].shipped] or best)

    def linked(self, block: Block) -> Block:
        """Give each step the operator that its name means. The workflow's identity stays."""
        return replace(block, steps=tuple(map(self._linked_step, block.steps)))

    def _linked_step(self, step: Step) -> Step:
        written = step.written or step.operator
        operator = self.meaning(written)
        blocks = tuple(map(self.linked, step.blocks))
        return Step(operator, step.settings, blocks, "" if operator == written else written)

    def _meaning(self, written: str) -> str:
        candidates = self.candidates(written)
        return candidates[0] if len(candidates) == 1 else written

    def _in_same_package(self, path: str) -> dict[str, Operator]:
        """Find `lightgbm.LGBMClassifier` for `lightgbm.sklearn.LGBMClassifier`."""
        package, *inner = path.split(".")
        namesakes = self._by_spelling.get(folded(inner[-1]), {}) if inner else {}
        return {name: it for name, it in namesakes.items() if name.startswith(f"{package}.")}


@lru_cache(maxsize=4096)  # Every import folds the same few thousand names of operators.
def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def public_name(name: str) -> str:
    return _WEKA_PACKAGE.sub("weka.", _PRIVATE_MODULE.sub("", name.strip()))


def _spellings(operator: Operator) -> list[str]:
    paths = [operator.name, *filter(None, [operator.python_class])]
    return [*paths, *(path.rpartition(".")[2] for path in paths), operator.label, *operator.aliases]
