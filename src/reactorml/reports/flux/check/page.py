"""The report of `flux check`: which wires to measure again, and why."""

import numpy as np
import pandas as pd

from reactorml.flux.bands.core_peaks import FACTORS, WHOLE_CORE
from reactorml.flux.check.result import Check
from reactorml.reports.flux.check.figures import (
    ESTIMATED,
    FAULTY,
    PASSED,
    status,
    verdict_map,
    wire_figure,
)
from reactorml.reports.flux.check.findings import (
    check_findings,
    fault_counts,
    faulty,
    intervals,
    wire_names,
)
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.flux.drawing.labels import z_unit
from reactorml.reports.page.content import Block, Choice, Section, Table, render_page
from reactorml.reports.page.wording import listing

# Bounds on the page, for a check of a whole history. The tables beside it hold everything.
MAX_CYCLES = 40
MAX_FIGURES = 200
SHOWN_AT_ONCE = 16


def check_report(found: Check, origin: str, peers: bool) -> str:
    """The HTML page of a check."""
    wires, points, cycles = found.profiles, found.points, found.cycles
    source = "the other traces" if peers else "the reactor's state and the cycle's other wires"
    by_cycle = dict(list(wires.groupby("cycle", sort=False))[::-1][:MAX_CYCLES])
    unit = z_unit(found.units)
    sections = [
        Section("Wires to measure again", _overview(wires, by_cycle, unit)),
        *_wire_sections(wires, points, source, found.units),
        Section("Peaking of the core", _core_peaking(cycles, unit)),
        Section("Each position", _peaking(by_cycle, unit)),
        Section("Cycles", [] if peers else [_cycle_table(wires, cycles)]),
    ]
    return render_page("Check of flux scans", origin, check_findings(found), sections)


def _per_cycle(blocks: dict[str, list[Block]]) -> list[Block]:
    return [Choice("Cycle", blocks)] if len(blocks) > 1 else next(iter(blocks.values()))


def _overview(wires: pd.DataFrame, by_cycle: dict[str, pd.DataFrame], unit: str) -> list[Block]:
    blocks = _per_cycle({cycle: [verdict_map(own)] for cycle, own in by_cycle.items()})
    if wires["cycle"].nunique() > len(by_cycle):
        blocks.append(f"Maps are drawn for the latest {len(by_cycle)} cycles.")
    if (bad := faulty(wires)).empty:
        return [*blocks, "No wire was found faulty."]
    headings = {
        "cycle": "Cycle",
        "assembly": "Assembly",
        "faults": "Faults",
        "fault_z": f"At z ({unit})",
        "shift": f"Shift ({unit})",
        "nrmse": "NRMSE (%)",
    }
    table = bad[list(headings)].replace({"shift": {0: np.nan}, "fault_z": {"": None}})
    kinds = listing(f"{name} ({number})" for name, number in fault_counts(wires).items())
    table = table.rename(columns=headings).dropna(axis="columns", how="all")
    return [*blocks, Table(table, f"The faults found: {kinds}.")]


def _wire_sections(
    wires: pd.DataFrame, points: pd.DataFrame, source: str, units: dict[str, str]
) -> list[Section]:
    rows_of = points.groupby(["cycle", "assembly"], sort=False).indices

    def figures(chosen: pd.DataFrame, label: str, at_once: int) -> list[Block]:
        latest = chosen.assign(status=status(chosen)).tail(MAX_FIGURES)
        drawn: dict[str, list[Block]] = {
            name: [wire_figure(name, wire, points.iloc[rows_of[wire.cycle, wire.assembly]], units)]
            for name, wire in zip(wire_names(wires, latest), latest.itertuples(), strict=True)
            if (wire.cycle, wire.assembly) in rows_of
        }
        if len(drawn) <= at_once:
            return [figure for (figure,) in drawn.values()]
        cut = [f"The latest {len(latest)} of {len(chosen):,} are drawn."]
        return [*cut * (len(latest) < len(chosen)), Choice(label, drawn)]

    flagged = figures(faulty(wires), "Flagged wire", SHOWN_AT_ONCE)
    text = (
        f"The expected shape comes from {source}, and its band is for a sound measurement. The "
        "repaired profile has the faults undone. It is an estimate, not a measurement."
    )
    others = figures(wires.drop(faulty(wires).index), "Wire", 1)
    return [
        Section("Flagged wires", [text, *flagged] if flagged else []),
        Section("Other wires", others),
    ]


def _core_peaking(cycles: pd.DataFrame, unit: str) -> list[Block]:
    scopes = {"": "the instrumented positions", WHOLE_CORE: "all positions of the layout"}
    tables: list[Block] = []
    for prefix, scope in scopes.items():
        radial, local = (prefix + name for name in FACTORS)
        if radial not in cycles:
            continue
        columns = {
            "Cycle": cycles["cycle"],
            "Radial": intervals(cycles, radial, ".3f"),
            "Radial bound": cycles[f"{radial}_bound"],
            "Hottest assembly": cycles[f"{prefix}radial_assembly"],
            "Three-dimensional": intervals(cycles, local, ".3f"),
            "Its bound": cycles[f"{local}_bound"],
            "In assembly": cycles[f"{prefix}peak_assembly"],
            f"At z ({unit})": cycles[f"{prefix}peak_position"],
        }
        tables.append(Table(pd.DataFrame(columns), f"Over {scope}, with 95% intervals."))
    text = (
        "The radial factor is the highest level over the mean level. The three-dimensional one is "
        "the highest point over the mean of all points. Each is below its bound with a probability "
        "of 95%."
    )
    return [text, *tables] if tables else []


def _peaking(by_cycle: dict[str, pd.DataFrame], unit: str) -> list[Block]:
    def blocks(own: pd.DataFrame) -> list[Block]:
        ranked = own.sort_values("peaking_factor", ascending=False, kind="stable")
        basis = {FAULTY: "its repair", ESTIMATED: "the other wires", PASSED: "its measurement"}
        table = pd.DataFrame(
            {
                "Assembly": ranked["assembly"],
                "Peaking factor": intervals(ranked, "peaking_factor", ".3f"),
                f"Peak position ({unit})": intervals(ranked, "peak_position", ".4g"),
                "Axial offset": intervals(ranked, "axial_offset", "+.3f"),
                "Level": intervals(ranked, "level", ".3f"),
                "Rests on": status(ranked).map(basis),
            },
            index=ranked.index,
        )
        factors = own.set_index("assembly")["peaking_factor"].dropna()
        levels = own.set_index("assembly")["level"].dropna()
        return [
            *core_map(levels, "Level", 2, "Each wire's mean relative to the cycle's."),
            *core_map(factors, "Peaking factor", 2, "Each position's axial peaking factor."),
            Table(
                table.dropna(axis="columns", how="all"),
                "Estimates and 95% intervals, the highest peaking factor first.",
            ),
        ]

    text = (
        "These describe the true shape, without the measurement's noise. The peaking factor is the "
        "peak over the axial mean. The axial offset is (top - bottom) / (top + bottom), where the "
        "top is the half with the larger z."
    )
    return [text, *_per_cycle({cycle: blocks(own) for cycle, own in by_cycle.items()})]


def _cycle_table(wires: pd.DataFrame, cycles: pd.DataFrame) -> Table:
    def per_cycle(chosen: pd.DataFrame) -> pd.Series:
        return cycles["cycle"].map(chosen["cycle"].value_counts()).fillna(0).astype(int)

    frame = pd.DataFrame(
        {
            "Cycle": cycles["cycle"],
            "Wires": per_cycle(wires[wires["measured"]]),
            "Faulty": per_cycle(faulty(wires)),
            "Core state changed": cycles["core_state_changed"],
            "Core NRMSE (%)": cycles["core_nrmse"],
            "Within the training states": cycles["in_domain"],
        }
    )
    if "quadrant_tilt" in cycles:
        frame["Highest quadrant over the mean"] = cycles["quadrant_tilt"]
    return Table(frame, "The core's NRMSE is of the departure that a cycle's wires share.")
