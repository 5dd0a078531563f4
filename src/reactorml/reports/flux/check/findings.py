"""What a check found, in plain words."""

import pandas as pd

from reactorml.flux.bands.core_peaks import WHOLE_CORE, limited
from reactorml.flux.check.diagnosis import WRONG_LEVEL
from reactorml.flux.check.result import Check
from reactorml.reports.flux.check.figures import FAULTY, UNJUDGED, status
from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing

MAX_NOTES = 8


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
        named = listing(wire_names(wires, bad) + " (" + bad["faults"] + ")", limit=6)
        sentences.append(f"Measure {len(bad):,} of {count(measured, 'wire')} again: {named}.")
    elif measured > len(unknown):
        sentences.append(f"No fault was found in {count(measured - len(unknown), 'wire')}.")
    if len(unknown):
        named = listing(wire_names(wires, unknown), limit=6)
        sentences.append(f"There is no verdict on {count(len(unknown), 'wire')}: {named}.")
    return " ".join(sentences)


def wire_names(wires: pd.DataFrame, chosen: pd.DataFrame) -> pd.Series:
    if wires["cycle"].nunique() == 1:
        return chosen["assembly"]
    return chosen["assembly"] + " in " + chosen["cycle"]


def check_findings(found: Check) -> list[Finding]:
    """The verdict, the notes, and the highest peaks."""
    wires, notes = found.profiles, found.notes
    findings = [Finding(verdict(wires), worrying=status(wires).isin([FAULTY, UNJUDGED]).any())]
    findings += [Finding(note, worrying=True) for note in notes[:MAX_NOTES]]
    if len(notes) > MAX_NOTES:
        findings.append(Finding(f"cycles.csv has {count(len(notes) - MAX_NOTES, 'more note')}."))
    findings += peak_findings(found)
    if len(absent := wires[~wires["measured"]]):
        names = listing(wire_names(wires, absent))
        findings.append(Finding(f"Not measured, and estimated from the other wires: {names}."))
    if wires["peaking_factor"].notna().any():
        top = wires.nlargest(1, "peaking_factor")
        text = (
            f"The highest axial peaking factor is {intervals(top, 'peaking_factor', '.3f').item()}"
            f", for {wire_names(wires, top).item()} at z = {top['peak_position'].item():.4g}"
            f"{_unit(found)}."
        )
        if len(faulty(top)):
            text += " That wire is faulty, so the figure rests on its repair."
        findings.append(Finding(text))
    return findings


def peak_findings(found: Check) -> list[Finding]:
    """The hottest point of the core, how it stands to the limits, and what to measure next."""
    cycles = found.cycles
    if "peaking_3d" not in cycles:
        text = "Only shapes were checked: levels need a model trained on scans that carry them."
        return [Finding(text)]
    top = cycles.nlargest(1, "peaking_3d")
    row = top.iloc[0]
    peak = intervals(top, "peaking_3d", ".3f").item()
    text = (
        f"The hottest point of the instrumented positions is {peak} "
        f"times their mean, in {row['peak_assembly']} at z = {row['peak_position']:.4g}"
        f"{_unit(found)} in cycle {row['cycle']}. With 95% probability it is under "
        f"{row['peaking_3d_bound']:.3f}."
    )
    if (whole := f"{WHOLE_CORE}peaking_3d_bound") in cycles:
        text += f" With the positions that were never measured, that bound is {row[whole]:.3f}."
    findings = [Finding(text)]
    for name, limit in found.limits.items():
        bounds = cycles[f"{limited(name, cycles.columns)}_bound"]
        over = cycles.loc[~(bounds <= limit), "cycle"]
        text = f"The 95% bound on {name} reaches {bounds.max():.3f}, "
        if len(over):
            text += f"so the limit of {limit:g} may be exceeded in cycle {listing(over)}."
        else:
            text += f"within its limit of {limit:g}."
        findings.append(Finding(text, worrying=bool(len(over))))
    wires = found.profiles
    bound = wires["cycle"].map(cycles.set_index("cycle")["radial_peaking"])
    hot = wires[(wires["measured_level"] > bound) & wires["faults"].str.contains(WRONG_LEVEL)]
    if len(hot):
        text = (
            f"The core's peaking leaves out the level of {listing(wire_names(wires, hot))}, which "
            "looks wrong. If it is real, the peak is higher."
        )
        findings.append(Finding(text, worrying=True))
    latest = cycles.dropna(subset="measure_next").iloc[-1]
    if names := latest["measure_next"].replace("; ", ", "):
        text = f"To narrow the peak's interval in cycle {latest['cycle']}, measure {names}."
        findings.append(Finding(text))
    return findings


def _unit(found: Check) -> str:
    return f" {found.units['z']}" if "z" in found.units else ""


def intervals(wires: pd.DataFrame, name: str, form: str) -> pd.Series:
    ends = wires[[name, f"{name}_lower", f"{name}_upper"]].dropna()
    texts = [f"{mid:{form}} ({low:{form}} to {high:{form}})" for mid, low, high in ends.to_numpy()]
    return pd.Series(texts, ends.index, dtype=str)
