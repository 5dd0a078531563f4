"""The SLURM job array that runs prepared cases."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from reactorml.files.outputs.writing import output_file
from reactorml.runner.attached import SUPERVISOR
from reactorml.runner.cases import Case

_SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=reactorml
#SBATCH --array=0-{last}
# Give sbatch your partition, time and cores, or add them above. Load modules here.

set -eu
store={store}
cases=(
{names}
)
mine=()
for ((i = ${{SLURM_ARRAY_TASK_ID:?submit this script with sbatch}}; i < {count}; i += {tasks})); do
  mine+=("$store/${{cases[i]}}")
done
exec {supervisor} batch "${{mine[@]}}"
"""


def write_job_array(cases: Sequence[Case], array_size: int, path: Path) -> None:
    """Write a script in which at most `array_size` tasks share the cases."""
    tasks = min(len(cases), array_size)
    script = _SCRIPT.format(
        last=tasks - 1,
        store=shlex.quote(str(cases[0].folder.parent)),
        names="\n".join(f"  {case.folder.name}" for case in cases),
        count=len(cases),
        tasks=tasks,
        supervisor=shlex.join(SUPERVISOR),
    )
    with output_file(path) as temporary:
        temporary.write_text(script)
        temporary.chmod(0o755)
