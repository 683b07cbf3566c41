import numpy as np
import pandas as pd
import pytest

from dmkb.mining.recommender.history import History
from dmkb.mining.recommender.scenarios import Scenarios

LEARNERS = {"good tree": "tree", "poor tree": "tree", "line": "line", "forest": "forest"}
# On the first dataset trees win, and the forest with them. On the second, the line does.
REGRETS = np.array([[0.02, 0.05, 0.20, 0.0], [0.10, 0.13, 0.0, 0.06]])
OWN = Scenarios(REGRETS, REGRETS, np.array([0.5, 0.5]), np.zeros(4), np.zeros(4, dtype=int))


def joined(rows, studies):
    return History(pd.DataFrame(rows), studies, LEARNERS).joined(OWN, list(LEARNERS), 0.5)


def test_a_scenario_has_the_imported_gaps_and_the_rest_of_the_nearest_dataset():
    found = joined([{"tree": 0.04, "line": 0.0, "unknown": 0.5}], ["a"])
    # The gap of 0.1 on the second dataset narrows by 0.03 on each side.
    assert found.regrets[-1] == pytest.approx([0.04, 0.07, 0, 0.03])
    assert found.losses[-1] == pytest.approx(np.sqrt(found.regrets[-1]))


def test_what_the_import_did_not_run_does_not_win_there():
    regrets = joined([{"tree": 0.0, "line": 0.18}], ["a"]).regrets[-1]
    assert regrets == pytest.approx([0, 0.18 / 4, 0.18, 0.18 / 4])


def test_a_study_has_one_share_however_many_datasets_it_has():
    weights = joined([{"tree": 0.0, "line": 0.3}] * 3, ["a", "a", "b"]).weights
    assert weights.sum() == pytest.approx(1)
    assert weights[2] + weights[3] == pytest.approx(weights[4])
