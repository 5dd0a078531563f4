"""The look that all figures share."""

from typing import Any

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW)
INK, GREY = "#1f2933", "#7b8794"

# Light enough throughout for dark labels on the cells of a heat map.
SEQUENTIAL = [[0, "#e6f1f8"], [1, "#3f9bd4"]]

_AXIS = {
    "automargin": True,
    "gridcolor": "#e9edf1",
    "linecolor": "#9aa5b1",
    "showline": True,
    "ticks": "outside",
    "title": {"standoff": 10},
    "zeroline": False,
}
TEMPLATE = {
    "layout": {
        "colorway": PALETTE,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        # Down the right margin, Plotly's toolbar covers neither the legend nor the data.
        "modebar": {"orientation": "v"},
        "margin": {"l": 60, "r": 40, "t": 50, "b": 50},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def colour(index: int) -> str:
    """The colour of a numbered series."""
    return PALETTE[index % len(PALETTE)]


def translucent(hex_colour: str, opacity: float) -> str:
    """A `#rrggbb` colour with an opacity from 0 to 1."""
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str, **options: Any) -> dict[str, Any]:
    """A titled axis. Put the unit in the title."""
    return {"title": {"text": title}, **options}


def category_axis(title: str, names: list[str], **options: Any) -> dict[str, Any]:
    """An axis of names in the given order, even where they look like numbers or dates."""
    return axis(title, type="category", categoryorder="array", categoryarray=names, **options)
