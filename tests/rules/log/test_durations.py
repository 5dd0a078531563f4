import pytest
from pydantic import TypeAdapter, ValidationError

from reactorml.rules.log.durations import Duration


@pytest.mark.parametrize(
    ("written", "seconds"),
    [(3, 3), ("1e2", 100), ("90 s", 90), ("5min", 300), ("2H", 7200), ("250 ms", 0.25)],
)
def test_durations_become_seconds(written, seconds):
    assert TypeAdapter(Duration).validate_python(written) == seconds


@pytest.mark.parametrize("written", ["soon", "5 months", "-1 s"])
def test_other_text_is_refused(written):
    with pytest.raises(ValidationError):
        TypeAdapter(Duration).validate_python(written)
