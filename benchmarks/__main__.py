"""`python -m benchmarks [NAME ...]`: run benchmarks and write them into docs/performance.md."""

import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import hardware, publish

known = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"harness"})
chosen = sys.argv[1:] or known
if unknown := sorted(set(chosen) - set(known)):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from: {', '.join(known)}.")
for name in chosen:
    with tempfile.TemporaryDirectory() as folder:
        section = importlib.import_module(f"benchmarks.{name}").run(Path(folder))
    print(section)
    publish(name, section)
publish("hardware", f"The machine: {hardware()}.")
