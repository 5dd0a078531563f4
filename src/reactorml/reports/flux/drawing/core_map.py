"""A value for each assembly, laid out as the core is."""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd
from markupsafe import Markup

from reactorml.reports.page.content import Figure
from reactorml.reports.page.style import INK, SEQUENTIAL, category_axis

_POSITION = re.compile(r"([A-Z])[-_ ]?([0-9]{1,2})")
_OFTEN_SKIPPED = "IOQ"  # core grids leave out the letters that look like digits


def core_positions(names: list[str]) -> list[tuple[str, int]] | None:
    """Each name's letter and number (`C5`, `A09`), or None unless the names span a grid."""
    matches = [_POSITION.fullmatch(name.upper()) for name in names]
    cells = [(match[1], int(match[2])) for match in matches if match]
    letters, numbers = {cell[0] for cell in cells}, {cell[1] for cell in cells}
    if len(set(cells)) < len(names) or len(letters) < 2 or len(numbers) < 2:
        return None
    return cells


def core_map(
    values: pd.Series,
    quantity: str,
    decimals: int,
    caption: str,
    texts: pd.Series | None = None,
    colours: list[str] | None = None,
) -> list[Figure]:
    """A map of `values`, indexed by assembly; nothing where the names are no grid positions.

    `texts` are shown in place of the values. With `colours`, each value is an index into them.
    """
    cells = core_positions(list(values.index))
    if cells is None:
        return []
    used, numbers = {cell[0] for cell in cells}, [cell[1] for cell in cells]
    rows = [
        letter
        for letter in ascii_uppercase
        if letter in used or (min(used) < letter < max(used) and letter not in _OFTEN_SKIPPED)
    ]
    columns = [str(number) for number in range(min(numbers), max(numbers) + 1)]
    grid = np.full((len(rows), len(columns)), np.nan)
    labels = [[Markup()] * len(columns) for _ in rows]
    for (letter, number), (name, value) in zip(cells, values.items(), strict=True):
        row, column = rows.index(letter), number - min(numbers)
        grid[row, column] = value
        text = f"{value:.{decimals}f}" if texts is None else texts[name]
        labels[row][column] = Markup("{}<br><b>{}</b>").format(name, text)
    trace = {
        "type": "heatmap",
        "x": columns,
        "y": rows,
        "z": grid,
        "text": labels,
        "texttemplate": "%{text}",
        "textfont": {"color": INK, "size": 11},
        "hoverinfo": "text",
        "hoverongaps": False,
        "xgap": 2,
        "ygap": 2,
        "colorscale": SEQUENTIAL,
        "colorbar": {"title": {"text": quantity, "side": "right"}, "thickness": 14},
    }
    if colours:
        last = len(colours) - 1
        scale = [[index / last, colour] for index, colour in enumerate(colours)]
        trace |= {"colorscale": scale, "zmin": 0, "zmax": last}
    if decimals == 0:
        trace["showscale"] = False  # whole numbers are read off the cells
    square = {"constrain": "domain", "showgrid": False, "showline": False, "ticks": ""}
    layout = {
        "xaxis": category_axis("", columns, side="top", constraintoward="right", **square),
        "yaxis": category_axis("", rows, autorange="reversed", scaleanchor="x", **square),
        "margin": {"t": 40, "b": 10, "l": 40},
    }
    note = "Positions are placed by their names, so your core drawing may be turned or mirrored."
    height, width = min(720, 50 + 52 * len(rows)), min(860, 200 + 52 * len(columns))
    return [Figure([trace], layout, f"{caption} {note}", height, width)]
