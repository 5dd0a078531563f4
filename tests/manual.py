"""The fenced blocks of the manual's pages.

Blocks fenced `sh` and `python` run as written, and `console` blocks do not. A block with a path
after its language, as in `yaml settings.yaml`, is the content of that file.
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
FENCED = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    file: str
    text: str


def blocks(page):
    return [Block(*found) for found in FENCED.findall((ROOT / page).read_text())]


def steps(page):
    """A bash script for each block that runs or is a file, in the page's order."""
    scripts = []
    for language, file, text in blocks(page):
        document = f"<<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n"
        if file:
            scripts.append(f"mkdir -p {Path(file).parent}\ncat > {file} {document}")
        elif language == "python":
            scripts.append(f"python - {document}")
        elif language == "sh":
            scripts.append(text)
    return scripts
