"""The terms of art that reports use, each explained once a page."""

import re

TERMS = {
    "NRMSE": "NRMSE is the root mean square error of a profile, in percent of its mean.",
    "RMSE": "RMSE is the root mean square error, in the output's own unit.",
    "CRPS": "CRPS scores a prediction together with its band. It is like a mean absolute error, "
    "and also grows if the band is too wide or too narrow.",
    "R2": "R2 is the share of the output's variance that the model explains. 1 is perfect.",
    "held-out": "Held-out data were kept from the model in training, so as to score it.",
    r"cross-validat\w+": "Cross-validation leaves out each part of the data in turn, and predicts "
    "it from the rest.",
    "coverage": "Coverage is the share of the true values that lie inside their intervals.",
    "in_domain": "in_domain is false for a case unlike those that the model has learnt from.",
    "priors?": "A prior is what is known of an uncertain value before any measurement.",
    "posterior": "The posterior is what is known of the parameters after the measurements.",
    "Sobol": "A Sobol index is the share of an output's variance that one input causes.",
    "R-hat": "R-hat compares a sampler's chains. It is near 1 when they agree.",
    "effective samples": "Effective samples say how many independent draws the samples are worth.",
    "ARI": "ARI measures how well two groupings agree: 1 is fully, and 0 is by chance.",
    "lift": "Lift is how many times likelier the event is after the actions than at other times.",
    "p-value": "A p-value is the chance of so strong a result if nothing but chance were at work.",
    "recall": "Recall is the share of the events that a rule warned of.",
    "precision": "Precision is the share of the warnings that came true.",
    "F1": "F1 combines the share of events foretold and the share of true warnings. 1 is perfect.",
}


class Terms:
    """Remembers which terms a page has explained."""

    def __init__(self) -> None:
        self._waiting = dict(TERMS)

    def explain(self, *texts: object) -> str:
        """The meaning of each term in `texts` that has not come up before."""
        text = " ".join(map(str, texts))
        found = [term for term in self._waiting if re.search(rf"(?i)\b{term}\b", text)]
        return " ".join(self._waiting.pop(term) for term in found)
