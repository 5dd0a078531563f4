"""Choosing which of a history's faulty scans to leave out of training."""

import numpy as np
import pandas as pd

from reactorml.flux.check.diagnosis import MISSING, SHAPE_FAULTS, UNKNOWN
from reactorml.flux.check.learning import History, diagnose_all
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.scans.profiles import Profiles

MAX_SHARE_OF_CYCLE = 0.2
MAX_SHARE_OF_ASSEMBLY = 0.15
MIN_KEPT = 6


def screen(shapes: Profiles, history: History) -> pd.DataFrame:
    """`cycle, assembly, faults` of the scans to set aside, indexed by their rows in `shapes`.

    What many wires of a cycle show is a state of the core, and what an assembly shows again and
    again is a cluster: both stay. So does a scan that only has gaps.
    """
    limits = history.inspector.limits
    diagnoses = diagnose_all(history.wires, history.expectations, limits, CheckSettings())
    faults = [found.faults if found else [] for found in diagnoses]
    table = pd.DataFrame({"cycle": shapes.cycle, "assembly": shapes.assembly})
    odd = pd.Series([not SHAPE_FAULTS.isdisjoint(names) for names in faults])
    # A mildly unusual shape may be real, and the bands should then allow for its like.
    mild = [bool(d and UNKNOWN in d.faults and not d.beyond_doubt(limits)) for d in diagnoses]
    faulty = pd.Series([bool(set(names) - {MISSING}) for names in faults]) & ~np.array(mild)
    for column, share in (("cycle", MAX_SHARE_OF_CYCLE), ("assembly", MAX_SHARE_OF_ASSEMBLY)):
        groups = odd.groupby(table[column])
        faulty &= ~odd | (
            groups.transform("sum") <= np.maximum(share * groups.transform("size"), 1)
        )
    faulty &= (~faulty).groupby(table["assembly"]).transform("sum") >= MIN_KEPT
    faulty &= faulty.groupby(table["cycle"]).transform("mean") <= 0.5
    return table.assign(faults=["; ".join(names) for names in faults])[faulty]
