"""How to run the user's code, and how to read its outputs."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from reactorml.runner.scheduler import SchedulerSettings
from reactorml.settings import MAX_JOBS, Settings


def _inside_case(file: Path | None) -> Path | None:
    if file and (file.is_absolute() or ".." in file.parts):
        raise ValueError("Each case needs its own file: give a path inside the case's folder")
    return file


class Reading(Settings):
    """Where one output is. With neither `regex` nor `column`, it is found by its name."""

    file: Path | None = Field(None, description="A file of the case. By default, `results`.")
    regex: str | None = Field(None, description="Its one group is the value; the last match wins.")
    column: int | str | None = Field(
        None, description="A table's column, by name or from 1; the last row wins."
    )

    _check_file = field_validator("file")(_inside_case)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.regex is not None and self.column is not None:
            raise ValueError("Give regex or column, not both")
        if isinstance(self.column, int) and self.column < 1:
            raise ValueError("Columns count from 1")
        try:
            if self.regex is not None and re.compile(self.regex).groups != 1:
                raise ValueError(r"The regex needs one group, around the value, as in T = (\S+)")
        except re.error as error:
            raise ValueError(f"The regex is not valid: {error}") from error
        return self


class CodeSettings(SchedulerSettings):
    """How the user's code is run and read."""

    command: str = Field(description="The command of one case, with {column} placeholders.")
    templates: list[Path] = Field([], description="Files, or folders' contents, for each case.")
    verbatim: list[str] = Field([], description="Patterns of template files to copy unfilled.")
    depends: list[Path] = Field([], description="More files or folders that results depend on.")
    results: Path | None = Field(None, description="The file of outputs. By default, stdout.")
    outputs: list[str] = Field([], description="Outputs to keep. By default, all that are found.")
    read: dict[str, Reading] = Field({}, description="Where each output is, by its name.")
    fill_values: list[float] | None = Field(
        None, description="What the code writes for no value. By default, such as -9999 and 1e30."
    )
    timeout: float | None = Field(None, gt=0, description="Seconds after which a case is killed.")
    jobs: int | None = Field(
        None, ge=1, le=MAX_JOBS, description="Cases at once. By default, one a core."
    )
    cases: Path = Field(Path("reactorml-cases"), description="Folder that keeps the cases.")
    retry_failed: bool = Field(False, description="Run failed cases again.")

    _check_results = field_validator("results")(_inside_case)

    @property
    def readings(self) -> dict[str, Reading]:
        """The outputs asked for by name. Empty if they are to be discovered."""
        return dict.fromkeys(self.outputs, Reading()) | self.read


class EvaluateSettings(CodeSettings):
    """All settings of `surrogate evaluate`."""

    carry: list[str] = Field([], description="Columns that the code is not meant to receive.")
    array_size: int = Field(1000, ge=1, description="Most tasks in the SLURM job array.")
