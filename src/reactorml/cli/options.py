"""Options that mean the same in every command. None stands for the value in the settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Params = Annotated[
    str | None,
    Option("--params", metavar="FILE[:KEY]", help="Settings in YAML, or under one key of it."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, overriding --params. Repeatable."),
]
Seed = Annotated[int | None, Option("--seed", min=0, metavar="N", help="Seed of random numbers.")]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", help="Number of parallel workers.")]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="Name in the model registry.")]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="Folder for the results.")]
OutFile = Annotated[Path, Option("--out", metavar="FILE", help="Table to write.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A model folder, or models:/NAME@champion.")]
