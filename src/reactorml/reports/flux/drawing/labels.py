"""Words and colours that mean the same throughout the flux reports."""

from reactorml.flux.families import FAMILIES
from reactorml.flux.scans.profiles import Profiles
from reactorml.reports.page.style import INK, colour
from reactorml.reports.page.wording import count

SHAPE_TITLE = "Flux shape (axial mean = 1)"
FAMILY_NAMES = {name: family.title for name, family in FAMILIES.items()}


def z_unit(units: dict[str, str]) -> str:
    return units.get("z", "unit of the data")


def z_title(units: dict[str, str]) -> str:
    return f"Axial position z ({z_unit(units)})"


def cluster_name(label: int) -> str:
    """The label as the tables write it, where -1 marks an outlier."""
    return "Outlier" if label < 0 else f"Cluster {label}"


def cluster_colour(label: int) -> str:
    return INK if label < 0 else colour(label)


def describe_data(shapes: Profiles) -> str:
    """A sentence on how much data there is."""
    cycles = shapes.cycles
    return (
        f"{count(len(shapes), 'profile')} of "
        f"{count(len(shapes.assemblies), 'assembly', 'assemblies')} in "
        f"{count(len(cycles), 'cycle')}, from {cycles[0]} to {cycles[-1]}."
    )
