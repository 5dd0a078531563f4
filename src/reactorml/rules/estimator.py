"""The Python interface to operator rules."""

from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from reactorml.rules.log.building import build_log
from reactorml.rules.mining.rule import rule_table
from reactorml.rules.model import TABLE
from reactorml.rules.study import RuleSettings, mine_log


class RuleMiner(BaseEstimator):
    """Finds the operator actions that precede events in a log table, wide or long.

    Attributes
    ----------
    model_ : RuleSet
    rules_ : DataFrame, as rules.csv
    """

    def __init__(self, settings: RuleSettings | None = None, seed: int = 0, jobs: int = 1) -> None:
        self.settings = settings
        self.seed = seed
        self.jobs = jobs

    def fit(self, log: pd.DataFrame, y: None = None) -> Self:
        """Mine the whole table."""
        settings = self.settings or RuleSettings()
        self.model_ = mine_log(build_log({TABLE: log}, settings), settings, self.seed, self.jobs)
        self.rules_ = rule_table(self.model_.rules)
        return self

    def predict(self, log: pd.DataFrame) -> pd.DataFrame:
        """Where each rule fires in another table; see `RuleSet.predict`."""
        check_is_fitted(self)
        return self.model_.predict(log)
