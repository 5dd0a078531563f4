"""What an assimilation found."""

from dataclasses import dataclass

import pandas as pd

from reactorml.uq.model.discrepancy import Discrepancy


@dataclass(frozen=True)
class Posterior:
    """Its quantities are the parameters, then `INPUT[experiment]`, then `OUTPUT[experiment]`.

    Attributes
    ----------
    summary : `name, prior_mean, prior_std, mean, std, lower, upper` (95%), a row a quantity.
    samples, prior_samples : a column a quantity; the former also has `weight`, summing to 1.
    convergence : `samples, name, mean, std`.
    informed : each parameter's `std_ratio` and `shift`, in true prior standard deviations.
    correlations : between the parameters, and 0 where chance or the surrogate could explain one.
    validation : `name, measured, mean, lower, upper`, each predicted without itself.
    misfits : `name, measured, std, predicted, misfit, beyond_chance`, the worst first. The misfit
        is in the measurement's own standard deviations.
    modes : if there are several, each one's `weight` and its means of the parameters.
    discrepancy : the code's error against reality, if one was learned or set.
    discrepancies : if it was learned, `output, std, share`: its typical size, and that as a share
        of the measured values.
    diagnostics : `effective_samples`, `model_runs`, `failed_runs`; `outside_domain`, a share of
        the posterior; `conflict_p_value`, `misfit_p_value`; `validation_coverage`,
        `validation_width`; and for chains, `r_hat`.
    """

    method: str
    parameters: list[str]
    summary: pd.DataFrame
    samples: pd.DataFrame
    prior_samples: pd.DataFrame
    convergence: pd.DataFrame
    informed: pd.DataFrame
    correlations: pd.DataFrame
    validation: pd.DataFrame
    misfits: pd.DataFrame
    modes: pd.DataFrame | None
    discrepancy: Discrepancy | None
    discrepancies: pd.DataFrame | None
    diagnostics: dict[str, float]
    notes: list[str]
