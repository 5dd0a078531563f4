"""The running reactorml as a wheel in the workspace, and a conda.yaml that installs it.

No index has reactorml, and the place that it was installed from may change or be out of a
colleague's reach. The wheel's version holds a hash of its code. MLflow names a cached environment
by the text of conda.yaml, which names the wheel, so different code never shares one.
"""

import logging
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reactorml.errors import InputError
from reactorml.files.outputs.writing import output_file
from reactorml.tracking.runs.source import code_hash, package_files

logger = logging.getLogger(__name__)

NAME = "reactorml"
WHEELS = "vendor"
WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: reactorml\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def pin(folder: Path, check: bool) -> None:
    """`reactorml pin`: make a workspace record this reactorml, or only warn if it has another."""
    recorded = sorted((folder / WHEELS).glob(f"{NAME}-*.whl"))
    current = folder / _wheel_path(_version())
    if check:
        if current not in recorded:
            logger.warning(
                "This is not the reactorml that the workspace records, so its commit will not "
                "rebuild this model. Run `reactorml pin` to record it, or install %s.",
                recorded[0] if recorded else f"the wheel that {WHEELS}/ had",
            )
        return
    if not recorded:
        raise InputError(
            f"{folder.resolve()} has no {WHEELS}/{NAME}-*.whl. Go to a folder that "
            "`reactorml init` made."
        )
    before = (folder / "conda.yaml").read_bytes() if (folder / "conda.yaml").exists() else None
    write_environment(folder)
    for wheel in set(recorded) - {current}:
        wheel.unlink()
    if before == (folder / "conda.yaml").read_bytes():
        logger.info("The workspace already records this reactorml and its libraries.")
    else:
        logger.info("Recorded %s. `dvc repro` now trains with it; then commit.", current.name)


def write_environment(folder: Path) -> None:
    """Write the wheel and conda.yaml."""
    version = _version()
    _write_wheel(version, folder / _wheel_path(version))
    lines = [
        "# The environment of `mlflow run`. `reactorml pin` rewrites this file.",
        f"name: {NAME}",
        "channels:",
        "  - conda-forge",
        "dependencies:",
        f"  - python={sys.version_info.major}.{sys.version_info.minor}",
        "  - pip",
        "  - pip:",
        *(f"      - {line}" for line in (f"./{_wheel_path(version)}", *installed_libraries())),
    ]
    with output_file(folder / "conda.yaml", kind=None) as temporary:
        temporary.write_bytes("".join(f"{line}\n" for line in lines).encode())


def installed_libraries() -> list[str]:
    """`name==version` for all that reactorml needs, with those of its extras that are installed."""
    extras = distribution(NAME).metadata.get_all("Provides-Extra") or []
    waiting = [(NAME, extra) for extra in ("", *extras)]
    seen, versions = set(), {}
    while waiting:
        name, extra = wanted = waiting.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        try:
            library = distribution(name)
        except PackageNotFoundError:
            continue
        versions[name] = library.version.partition("+")[0]
        for needed in map(Requirement, library.requires or []):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                waiting += [(canonicalize_name(needed.name), e) for e in ("", *needed.extras)]
    return [f"{name}=={version}" for name, version in sorted(versions.items()) if name != NAME]


def _version() -> str:
    release = distribution(NAME).version.partition("+")[0]
    # The letter keeps a hash of digits alone from being read as a number, and losing its zeros.
    return f"{release}+h{code_hash()}"


def _wheel_path(version: str) -> str:
    return f"{WHEELS}/{NAME}-{version}-py3-none-any.whl"


def _write_wheel(version: str, path: Path) -> None:
    installed, info = distribution(NAME), f"{NAME}-{version}.dist-info"
    copied = ("METADATA", "entry_points.txt", "licenses/LICENSE")
    texts = {name: installed.read_text(name) or "" for name in copied} | {"WHEEL": WHEEL_FILE}
    texts["METADATA"] = re.sub(
        r"(?m)^Version: .*", f"Version: {version}", texts["METADATA"], count=1
    )
    files = {f"{NAME}/{name}": data for name, data in package_files().items()}
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    with tempfile.TemporaryDirectory() as scratch, output_file(path, kind=None) as temporary:
        for name, data in files.items():
            file = Path(scratch, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            file.chmod(0o644)
        # With fixed modes and dates, equal code gives equal bytes.
        subprocess.run(
            [sys.executable, "-m", "wheel", "pack", scratch, "--dest-dir", temporary.parent],
            env=os.environ | {"SOURCE_DATE_EPOCH": "0"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
