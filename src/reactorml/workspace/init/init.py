"""`init`: read a user's data, and write a workspace in which `dvc repro` learns from them."""

import json
import logging
import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reactorml.errors import InputError
from reactorml.files.flux.scans import scan_files
from reactorml.files.rules.logs import batch_file
from reactorml.files.tables.folders import SUFFIXES
from reactorml.names import natural_key
from reactorml.tracking.store.location import check_name
from reactorml.workflows.flux.train_settings import TrainSettings as FluxSettings
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.shared.training import StorageSettings, TrainingSettings
from reactorml.workflows.surrogate.train_settings import TrainSettings as SurrogateSettings
from reactorml.workspace.init import studies
from reactorml.workspace.init.environment import WHEELS, write_environment
from reactorml.workspace.init.params import params_text, without_interpolation
from reactorml.workspace.init.placing import DATA, check_room, placed, staging_for
from reactorml.workspace.init.repository import commit, enclosing_repository, start_repository

logger = logging.getLogger(__name__)

KINDS = {FluxSettings: "flux", SurrogateSettings: "surrogate", MineSettings: "rules"}
STAGES = {"flux": "train", "surrogate": "train", "rules": "mine"}
TEMPLATES = Path(__file__).with_name("templates")
DVC_FILES = (".dvc/config", ".dvc/.gitignore", ".dvcignore", "data.dvc")


def init(
    folder: Path,
    data: list[Path],
    settings: TrainingSettings,
    states: Path | None = None,
    ask: studies.Ask | None = None,
) -> None:
    """Make `folder` a workspace of the study whose `settings` these are."""
    kind = KINDS[type(settings)]
    _check_fit_to_keep(settings)

    batches = batch_file(settings) if isinstance(settings, MineSettings) else None
    files = scan_files(data, states or batches)
    if kind == "surrogate" and len(files) > 1:
        raise InputError(f"A surrogate learns from one table, not {len(files)}. Join them.")
    names = {file: _name_in_data(file, data) for file in [*files, *filter(None, [states])]}
    # As the pipeline will read them.
    files.sort(key=lambda file: list(map(natural_key, Path(names[file]).with_suffix("").parts)))
    copies = _copies(names, batches)
    target, stage = folder.resolve(), STAGES[kind]
    joined = enclosing_repository(target)
    check_room(target, f"results/{stage}", copies)

    found = _infer(files, states, settings, ask)
    if batches:
        found["batch"] = f"{DATA}/{without_interpolation(batches.name)}"
    found = {key: value for key, value in found.items() if value is not None}
    leading = {"name", *settings.model_fields_set, *found}
    settings = settings.model_copy(update=found)
    texts = _rendered(
        kind=kind,
        stage=stage,
        name=settings.name,
        command=_command(
            kind, [names[file] for file in files], names.get(states) if states else None
        ),
        files=[f"{DATA}/{names[file]}" for file in files],
        originals=_originals(copies, target),
    )
    texts["params.yaml"] = params_text(stage, settings, leading)
    if os.path.lexists(target / "README.md"):
        texts["README.reactorml.md"] = texts.pop("README.md")
    _write(target, texts, copies, joined is not None, f"Start a {kind} workspace")

    logger.info("Made the workspace %s. Its settings are in params.yaml.", folder)
    if joined:
        logger.info("Its files, and no others, are committed to the repository %s.", joined)
    logger.info("Its own copy of the data is in %s. Add to that one.", folder / DATA)
    logger.info("Next: %s", _next_command(folder))


def _check_fit_to_keep(settings: TrainingSettings) -> None:
    """Refuse now what the pipeline would refuse or ignore, since params.yaml is committed."""
    check_name(settings.name)
    if not settings.registers:
        raise InputError("A workspace always registers its model. Leave out 'register'.")
    if isinstance(settings, StorageSettings) and settings.storage:
        from reactorml.workflows.shared.tuning_storage import database_url

        database_url(settings.storage)


def _infer(
    files: list[Path], states: Path | None, settings: TrainingSettings, ask: studies.Ask | None
) -> dict[str, Any]:
    if isinstance(settings, FluxSettings):
        return studies.infer_flux(files, states, settings)
    if isinstance(settings, SurrogateSettings):
        return studies.infer_surrogate(files[0], settings, ask)
    assert isinstance(settings, MineSettings)
    return studies.infer_rules(files, settings)


def _name_in_data(file: Path, given: list[Path]) -> str:
    """A file's path within data/. One from a folder keeps its subfolders."""
    folder = next((path for path in given if path in file.parents), file.parent)
    return file.relative_to(folder).as_posix()


def _copies(names: dict[Path, str], batches: Path | None) -> dict[str, Path]:
    """The source of each file of data/, by its name there."""
    named = [(name, file) for file, name in names.items()]
    named += [(without_interpolation(batches.name), batches)] if batches else []
    copies: dict[str, Path] = {}
    for name, file in named:
        if not file.is_file():
            raise InputError(f"There is no file {file}. Check the path.")
        if not copies.setdefault(name, file).samefile(file):
            raise InputError(f"{copies[name]} and {file} would both be data/{name}. Rename one.")
    return copies


def _originals(copies: dict[str, Path], target: Path) -> list[str]:
    """Patterns for the data files in the workspace but outside data/, to keep them out of git."""
    paths = (file.parent.resolve() / file.name for file in copies.values())
    inside = [p for p in paths if p.is_relative_to(target) and target / DATA not in p.parents]
    return [re.sub(r"([][*?\\ ])", r"\\\1", p.relative_to(target).as_posix()) for p in inside]


def _command(kind: str, files: list[str], states: str | None) -> str:
    """The training's command, without its settings and its output."""
    # Scans without dates go in the order of their files, so the first file stays first whatever
    # later ones are called. A folder stands only for the files with a table's suffix.
    in_folder = [file for file in files if Path(file).suffix.lower() in SUFFIXES]
    leads = kind == "flux" and (len(files) == 1 or states in files)
    named = files if leads or kind == "surrogate" or in_folder != files else []
    words = ["reactorml", kind, STAGES[kind], *(f"{DATA}/{file}" for file in named)]
    words += [DATA] if in_folder and kind != "surrogate" else []
    words += ["--states", f"{DATA}/{states}"] if states else []
    # DVC expands ${...} even between quotes, and the shell joins the two halves again.
    return shlex.join(words).replace("${", "$''{")


def _rendered(**values: Any) -> dict[str, str]:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["yaml"] = lambda text: json.dumps(text, ensure_ascii=False)
    templates.filters["shell"] = shlex.quote
    return {
        name: templates.get_template(f"{name.lstrip('.')}.jinja").render(values)
        for name in (".gitignore", "dvc.yaml", "MLproject", "README.md")
    }


def _write(
    target: Path, texts: dict[str, str], copies: dict[str, Path], joins: bool, message: str
) -> None:
    with staging_for(target) as staging:
        for name, text in texts.items():
            (staging / name).write_bytes(text.encode())
        write_environment(staging)
        if (target / DATA).exists():
            shutil.copytree(target / DATA, staging / DATA, copy_function=shutil.copyfile)
        for name, source in copies.items():
            (staging / DATA / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, staging / DATA / name)
        start_repository(staging)

        (wheel,) = (staging / WHEELS).iterdir()
        paths = [*texts, *DVC_FILES, "conda.yaml", f"{WHEELS}/{wheel.name}"]
        if joins:
            shutil.rmtree(staging / ".git")
        if not target.exists() and not joins:
            commit(staging, paths, message)  # so that one rename makes all of it appear
            paths = []
        with placed(staging, target):
            if paths:
                commit(target, paths, message)


def _next_command(folder: Path) -> str:
    """`dvc repro`, after whatever it takes for it to find DVC and this reactorml."""
    steps = [] if folder.resolve() == Path.cwd() else [f"cd {shlex.quote(str(folder))}"]
    scripts = Path(sysconfig.get_path("scripts"))
    program = shutil.which("reactorml")
    ours = program and Path(program).resolve() == (scripts / "reactorml").resolve()
    if not (ours and shutil.which("dvc")):
        steps.append(f'export PATH={shlex.quote(str(scripts))}:"$PATH"')
    return " && ".join([*steps, "dvc repro"])
