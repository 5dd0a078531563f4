"""`reactorml rules patterns`."""

import logging
from pathlib import Path

from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.rules.spmf import read_sequences, write_patterns
from reactorml.rules.patterns.prefixspan import PatternSettings, frequent_patterns

logger = logging.getLogger(__name__)


def patterns(file: Path, out: Path, settings: PatternSettings) -> None:
    """Write the frequent patterns of a sequence database, both in SPMF's format."""
    refuse_overwriting([file], out)
    sequences = read_sequences(Path(file))
    found = frequent_patterns(sequences, settings)
    write_patterns(found, out)
    logger.info(
        f"Wrote {len(found):,} {'closed ' if settings.closed else ''}patterns to {out}, each found "
        f"in at least {settings.min_support:,} of {len(sequences):,} sequences."
    )
