"""`reactorml rules patterns`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.rules.spmf import read_sequences, write_patterns
from reactorml.files.settings import load_settings
from reactorml.rules.patterns.prefixspan import PatternSettings, frequent_patterns

logger = logging.getLogger(__name__)


def patterns(
    file: Path,
    min_support: int | None,
    out: Path,
    max_length: int | None = None,
    max_gap: int | None = None,
    closed: bool | None = None,
    params: str | None = None,
    assignments: Sequence[str] = (),
    jobs: int | None = None,
) -> None:
    """Write the frequent patterns of a sequence database, both in SPMF's format."""
    settings = load_settings(
        PatternSettings,
        params,
        assignments,
        min_support=min_support,
        max_length=max_length,
        max_gap=max_gap,
        closed=closed,
        jobs=jobs,
    )
    refuse_overwriting([file, params], out)
    sequences = read_sequences(Path(file))
    found = frequent_patterns(sequences, settings)
    write_patterns(found, out)
    logger.info(
        f"Wrote {len(found):,} {'closed ' if settings.closed else ''}patterns to {out}, each found "
        f"in at least {settings.min_support:,} of {len(sequences):,} sequences."
    )
