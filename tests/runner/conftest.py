"""The code that the runner is tried on."""

from pathlib import Path

import pytest

from tests.runner.evaluating import design


@pytest.fixture
def code(workspace, monkeypatch):
    """A code that doubles x and notes each call. Marker files make it fail or hang."""
    monkeypatch.setenv("HERE", str(workspace))
    Path("sim.sh").write_text(
        'echo "$1" >> "$HERE/calls"\n'
        'if [ -e "$HERE/fail$1" ]; then echo diverged >&2; exit 3; fi\n'
        'if [ -e "$HERE/hang$1" ]; then sleep 60 & echo $! > "$HERE/child"; wait; fi\n'
        'echo "x = $1"; echo "y = $(($1 * 2)) K"\n'
    )
    design(2, 3, 4)
