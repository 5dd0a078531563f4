"""The analyses of a model, as Python calls. The commands call these too."""

from reactorml.api.uq.assimilation import AssimilationResult, assimilate
from reactorml.api.uq.propagation import PropagationResult, propagate

__all__ = ["AssimilationResult", "PropagationResult", "assimilate", "propagate"]
