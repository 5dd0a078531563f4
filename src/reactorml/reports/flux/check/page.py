"""The report of `flux check`: which wires to measure again, and why."""

import pandas as pd

from reactorml.reports.flux.check.figures import (
    ESTIMATED,
    FAULTY,
    PASSED,
    UNJUDGED,
    status,
    verdict_map,
    wire_figure,
)
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.page.content import Block, Choice, Finding, Section, Table, render_page
from reactorml.reports.page.wording import count, listing

# Bounds on the page, for a check of a whole history. The tables beside it hold everything.
MAX_CYCLES = 40
MAX_FIGURES = 200
MAX_NOTES = 8
SHOWN_AT_ONCE = 16


def faulty(wires: pd.DataFrame) -> pd.DataFrame:
    """The wires that were measured and did not pass."""
    return wires[status(wires) == FAULTY]


def unjudged(wires: pd.DataFrame) -> pd.DataFrame:
    """The wires that were measured, and got no verdict."""
    return wires[status(wires) == UNJUDGED]


def fault_counts(wires: pd.DataFrame) -> dict[str, int]:
    """How many wires have each fault, the commonest first."""
    names = (name for faults in faulty(wires)["faults"] for name in faults.split("; "))
    return pd.Series(sorted(names)).value_counts(sort=True).to_dict()


def verdict(wires: pd.DataFrame) -> str:
    """The result in a sentence or two."""
    bad, unknown, measured = faulty(wires), unjudged(wires), int(wires["measured"].sum())
    sentences = []
    if len(bad):
        named = listing(_names(wires, bad) + " (" + bad["faults"] + ")", limit=6)
        sentences.append(f"Measure {len(bad):,} of {count(measured, 'wire')} again: {named}.")
    elif measured > len(unknown):
        sentences.append(f"No fault was found in {count(measured - len(unknown), 'wire')}.")
    if len(unknown):
        named = listing(_names(wires, unknown), limit=6)
        sentences.append(f"There is no verdict on {count(len(unknown), 'wire')}: {named}.")
    return " ".join(sentences)


def check_report(
    wires: pd.DataFrame,
    points: pd.DataFrame,
    cycles: pd.DataFrame,
    notes: list[str],
    origin: str,
    peers: bool,
) -> str:
    """The HTML page of a check, from its tables `profiles.csv`, `points.csv` and `cycles.csv`."""
    source = "the other traces" if peers else "the reactor's state and the cycle's other wires"
    by_cycle = dict(list(wires.groupby("cycle", sort=False))[::-1][:MAX_CYCLES])
    sections = [
        Section("Wires to measure again", _overview(wires, by_cycle)),
        *_wire_sections(wires, points, source),
        Section("Peaking", _peaking(by_cycle)),
        Section("Cycles", [] if peers else [_cycle_table(wires, cycles)]),
    ]
    return render_page("Check of flux scans", origin, _findings(wires, notes), sections)


def _names(wires: pd.DataFrame, chosen: pd.DataFrame) -> pd.Series:
    if wires["cycle"].nunique() == 1:
        return chosen["assembly"]
    return chosen["assembly"] + " in " + chosen["cycle"]


def _findings(wires: pd.DataFrame, notes: list[str]) -> list[Finding]:
    findings = [Finding(verdict(wires), worrying=status(wires).isin([FAULTY, UNJUDGED]).any())]
    findings += [Finding(note, worrying=True) for note in notes[:MAX_NOTES]]
    if len(notes) > MAX_NOTES:
        findings.append(Finding(f"cycles.csv has {count(len(notes) - MAX_NOTES, 'more note')}."))
    if len(absent := wires[~wires["measured"]]):
        names = listing(_names(wires, absent))
        findings.append(Finding(f"Not measured, and estimated from the other wires: {names}."))
    if wires["peaking_factor"].notna().any():
        top = wires.nlargest(1, "peaking_factor")
        text = (
            f"The highest axial peaking factor is {_interval(top, 'peaking_factor', '.3f').item()}"
            f", for {_names(wires, top).item()} at z = {top['peak_position'].item():.4g}."
        )
        if len(faulty(top)):
            text += " That wire is faulty, so the figure rests on its repair."
        findings.append(Finding(text))
    return findings


def _per_cycle(blocks: dict[str, list[Block]]) -> list[Block]:
    return [Choice("Cycle", blocks)] if len(blocks) > 1 else next(iter(blocks.values()))


def _overview(wires: pd.DataFrame, by_cycle: dict[str, pd.DataFrame]) -> list[Block]:
    blocks = _per_cycle({cycle: [verdict_map(own)] for cycle, own in by_cycle.items()})
    if wires["cycle"].nunique() > len(by_cycle):
        blocks.append(f"Maps are drawn for the latest {len(by_cycle)} cycles.")
    if (bad := faulty(wires)).empty:
        return [*blocks, "No wire was found faulty."]
    headings = {
        "cycle": "Cycle",
        "assembly": "Assembly",
        "faults": "Faults",
        "shift": "Shift (unit of z)",
        "nrmse": "NRMSE (%)",
    }
    table = bad[list(headings)].assign(shift=bad["shift"].where(bad["shift"] != 0))
    kinds = listing(f"{name} ({number})" for name, number in fault_counts(wires).items())
    table = table.rename(columns=headings).dropna(axis="columns", how="all")
    return [*blocks, Table(table, f"The faults found: {kinds}.")]


def _wire_sections(wires: pd.DataFrame, points: pd.DataFrame, source: str) -> list[Section]:
    rows_of = points.groupby(["cycle", "assembly"], sort=False).indices

    def figures(chosen: pd.DataFrame, label: str, at_once: int) -> list[Block]:
        latest = chosen.assign(status=status(chosen)).tail(MAX_FIGURES)
        drawn: dict[str, list[Block]] = {
            name: [wire_figure(name, wire, points.iloc[rows_of[wire.cycle, wire.assembly]])]
            for name, wire in zip(_names(wires, latest), latest.itertuples(), strict=True)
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


def _interval(wires: pd.DataFrame, name: str, form: str) -> pd.Series:
    ends = wires[[name, f"{name}_lower", f"{name}_upper"]].dropna()
    texts = [f"{mid:{form}} ({low:{form}} to {high:{form}})" for mid, low, high in ends.to_numpy()]
    return pd.Series(texts, ends.index, dtype=str)


def _peaking(by_cycle: dict[str, pd.DataFrame]) -> list[Block]:
    def blocks(own: pd.DataFrame) -> list[Block]:
        ranked = own.sort_values("peaking_factor", ascending=False, kind="stable")
        basis = {FAULTY: "its repair", ESTIMATED: "the other wires", PASSED: "its measurement"}
        table = pd.DataFrame(
            {
                "Assembly": ranked["assembly"],
                "Peaking factor": _interval(ranked, "peaking_factor", ".3f"),
                "Peak position (unit of z)": _interval(ranked, "peak_position", ".4g"),
                "Axial offset": _interval(ranked, "axial_offset", "+.3f"),
                "Rests on": status(ranked).map(basis),
            },
            index=ranked.index,
        )
        factors = own.set_index("assembly")["peaking_factor"].dropna()
        return [
            *core_map(factors, "Peaking factor", 2, "Each position's axial peaking factor."),
            Table(table, "Estimates and 95% intervals, the highest peaking factor first."),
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
    return Table(frame, "The core's NRMSE is of the departure that a cycle's wires share.")
