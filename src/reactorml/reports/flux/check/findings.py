"""What a check found, in plain words."""

import pandas as pd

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
    if len(absent := wires[~wires["measured"]]):
        names = listing(wire_names(wires, absent))
        findings.append(Finding(f"Not measured, and estimated from the other wires: {names}."))
    if wires["peaking_factor"].notna().any():
        top = wires.nlargest(1, "peaking_factor")
        text = (
            f"The highest axial peaking factor is {intervals(top, 'peaking_factor', '.3f').item()}"
            f", for {wire_names(wires, top).item()} at z = {top['peak_position'].item():.4g}."
        )
        if len(faulty(top)):
            text += " That wire is faulty, so the figure rests on its repair."
        findings.append(Finding(text))
    return findings


def intervals(wires: pd.DataFrame, name: str, form: str) -> pd.Series:
    ends = wires[[name, f"{name}_lower", f"{name}_upper"]].dropna()
    texts = [f"{mid:{form}} ({low:{form}} to {high:{form}})" for mid, low, high in ends.to_numpy()]
    return pd.Series(texts, ends.index, dtype=str)
