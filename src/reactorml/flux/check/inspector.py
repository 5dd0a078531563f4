"""What a model stores so that it can check a new cycle."""

from reactorml.flux.check.covariances import Covariances
from reactorml.flux.check.diagnosis import Limits
from reactorml.flux.check.spread import Spread
from reactorml.stored import Fitted


class Inspector(Fitted):
    """How a sound wire departs from the model's prediction, learnt from the training cycles.

    Attributes
    ----------
    band : the factor on standard deviations that makes 95% bands hold 95% of sound points.
    usual_variance : the model's variance in a typical training cycle.
    core_limit : the NRMSE, in percent, above which a departure shared by the core is reported.
    """

    covariances: Covariances
    spread: Spread
    limits: Limits
    band: float
    usual_variance: float
    core_limit: float
