"""When a kept prediction model is learned again."""

import time

import pytest

from farpam.query.model_age import ModelAge


@pytest.mark.parametrize(
    ("took", "seconds_old", "position", "n_events", "for_question", "in_background"),
    [
        pytest.param(0.1, 9999, 7, 1000, False, False, id="unchanged"),
        pytest.param(0.9, 0, 8, 1001, True, False, id="quick, and a small change"),
        pytest.param(0.1, 3, 8, 1101, True, True, id="quick, and grown by a tenth"),
        pytest.param(0.9, 0, 8, 1101, True, False, id="quick and grown, but only just learned"),
        pytest.param(0.1, 601, 8, 1000, True, True, id="changed and old"),
        pytest.param(60, 700, 8, 1500, False, False, id="slow, and not rested"),
        pytest.param(60, 1201, 8, 1001, True, True, id="slow, and rested"),
        pytest.param(60, 0, 8, 2001, True, True, id="slow, but outgrown"),
    ],
)
def test_when_learning_is_due(took, seconds_old, position, n_events, for_question, in_background):
    age = ModelAge(7, 1000, took, learned_at=time.monotonic() - seconds_old)
    assert age.is_due_for_question(position, n_events) is for_question
    assert age.is_due_in_background(position, n_events) is in_background
