import numpy as np
import pandas as pd
import pytest

from reactorml import SurrogateRegressor
from reactorml.surrogate import distilling, model
from reactorml.surrogate.families.gp import fit_gp
from reactorml.surrogate.families.kernel import tune
from reactorml.surrogate.families.problem import Problem, Scalings
from reactorml.surrogate.scaling.jumps import Jumps
from reactorml.surrogate.scaling.limits import Limits


def code(x):
    return 900 + 300 * x[:, 0] * x[:, 1] + 80 * np.sin(5 * x[:, 2])


@pytest.fixture
def teacher(monkeypatch):
    """A GP of noisy runs, and its problem."""
    monkeypatch.setattr(distilling, "PARAMETERS", 150)
    monkeypatch.setattr(distilling, "LESSONS", [(1000, 48), (2000, 24)])
    random = np.random.default_rng(0)
    x = random.random((200, 3))
    y = code(x) + random.normal(0, 1, len(x))
    scalings = Scalings(Jumps(), tune(x, y, thorough=False), Limits())
    problem = Problem(x, y, np.arange(len(y)), scalings)
    return fit_gp(problem).part, problem


def test_a_student_is_about_as_accurate_as_its_teacher(teacher):
    part, problem = teacher
    random = np.random.default_rng(1)
    x = random.random((5000, 3))
    y = code(x) + random.normal(0, 1, len(x))
    student = distilling.distil([part], problem, part(x) - y)
    assert student.part.member.family == "network"
    assert np.abs(student.part(x) - y).mean() < 1.05 * np.abs(part(x) - y).mean()


def test_a_student_that_would_cost_accuracy_is_not_used(teacher):
    part, problem = teacher
    assert distilling.distil([part], problem, np.full(100, 1e-4)) is None


def test_new_cases_keep_a_choices_columns_together():
    random = np.random.default_rng(0)
    x = np.column_stack([random.random((50, 2)), np.eye(3)[random.integers(3, size=50)]])
    cases = distilling.cases_like(x, 1000, random)
    assert (cases[:, 2:].sum(axis=1) == 1).all()
    assert len(np.unique(cases[:, :2], axis=0)) > 500


def test_a_table_shared_among_cores_gets_the_same_answers(monkeypatch):
    x = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    fitted = SurrogateRegressor(candidates=["linear"]).fit(x, code(x.to_numpy()))
    whole = fitted.predict_table(x * 1.2)
    monkeypatch.setattr(model, "ROWS_A_TASK", 7)
    pd.testing.assert_frame_equal(fitted.predict_table(x * 1.2), whole)
