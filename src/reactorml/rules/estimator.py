"""The Python interface to operator rules."""

from functools import partial
from typing import Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from reactorml.estimators import SettingsEstimator
from reactorml.files.rules.logs import LogLike, forget_batch_table, given_log
from reactorml.rules.cases import RuleCases
from reactorml.rules.log.series import Log
from reactorml.rules.mining.rule import rule_table
from reactorml.rules.model import RuleSet
from reactorml.rules.study import RuleSettings, mine_log
from reactorml.stored import Scorecard


class RuleMiner(SettingsEstimator[RuleSettings]):
    """Finds the operator actions that precede events in a log: a DataFrame, or paths.

    Its keywords are the settings of `rules mine`, such as `alarms=["Trip"]`.

    Attributes
    ----------
    model_ : RuleSet
    rules_ : DataFrame, as rules.csv
    """

    settings_class = RuleSettings
    model_: RuleSet

    def fit(self, X: LogLike, y: None = None) -> Self:
        """Mine the whole log."""
        self.settings_, self.seed_ = self.resolved_settings(), self.resolved_seed()
        log = given_log(X, self.settings_, self.settings_.signals)
        study = mine_log(log, self.settings_, self.seed_, self.resolved_jobs())
        forget_batch_table(study.model)
        self.model_, self.rules_ = study.model, rule_table(study.model.rules)
        self._scorecard = RuleCases(log).scorecard(study.model, study.mined, None, study.metrics())
        return self

    def predict(self, X: LogLike) -> pd.DataFrame:
        """Where each rule fires in another log, as in occurrences.csv."""
        check_is_fitted(self)
        return self.model_.match(self._read(X)).occurrences()

    def score(self, X: LogLike, y: None = None) -> float:
        """The F1 of the significant rules' warnings in another log."""
        check_is_fitted(self)
        return self.model_.match(self._read(X)).scores()["f1"]

    def scorecard(self) -> Scorecard:
        """What `save_model` writes on the card."""
        return self._scorecard

    def _read(self, log: LogLike) -> Log:
        reader = partial(given_log, log, analogs=self.model_.events.signals)
        return self.model_.read(reader, self.model_.log_settings)
