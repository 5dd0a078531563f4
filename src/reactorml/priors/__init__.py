"""What is known of a model's parameters before any measurement, and samples of it."""

from reactorml.priors.joint import Priors, SamplingMethod

__all__ = ["Priors", "SamplingMethod"]
