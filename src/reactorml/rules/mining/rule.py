"""A rule with its evidence, and the settings under which rules are mined."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from reactorml.rules.events.settings import ActionSettings
from reactorml.rules.events.timeline import Antecedent, written
from reactorml.stored import Fitted

COLUMNS = [
    "antecedent",
    "event",
    "support",
    "batches",
    "confidence",
    "lift",
    "window",
    "median_lag",
    "p_value",
    "significant",
    "occurrences",
    "confidence_low",
    "confidence_high",
    "zero_lag",
    "parent",
]


class MiningSettings(ActionSettings):
    """How rules are counted, and which are kept."""

    method: Literal["default", "paper"] = Field(
        "default", description="Count in time and keep non-redundant rules, or list as the paper."
    )
    max_length: int = Field(30, ge=1, le=200, description="Most itemsets looked back over.")
    min_confidence: float = Field(0.6, ge=0, le=1, description="Least share in which it follows.")
    max_rules: int = Field(
        50_000, ge=1, le=10**7, description="Mining stops with advice past this many."
    )
    permutations: int = Field(199, ge=1, le=99_999, description="Shifted logs in the test.")
    alpha: float = Field(
        0.05, gt=0, lt=1, description="The chance of any significant rule where there is none."
    )

    @model_validator(mode="after")
    def _alpha_is_reachable(self) -> Self:
        if self.alpha * (self.permutations + 1) < 1:
            raise ValueError(f"alpha={self.alpha:g} needs {round(1 / self.alpha)} permutations")
        return self


class Rule(Fitted):
    """After the `antecedent`'s itemsets, `event` follows within `window` seconds of the last.

    Attributes
    ----------
    support, occurrences : times that the event followed, and times that it could have.
    batches : those in which it followed.
    confidence_low, confidence_high : Wilson's 95% interval.
    lift : confidence over the share of all time from which the event follows.
    zero_lag : whether most events share their action's timestamp, so that the order is unknown.
    p_value : corrected for the whole search.
    score : log likelihood ratio of the confidence against that share of all time.
    parent : the written antecedent of the longest listed sub-rule.
    """

    antecedent: list[list[str]]
    event: str
    support: int
    occurrences: int
    confidence: float
    window: float
    batches: int = 0
    confidence_low: float = 0.0
    confidence_high: float = 1.0
    lift: float | None = None
    median_lag: float | None = None
    zero_lag: bool = False
    p_value: float | None = None
    significant: bool = False
    score: float = 0.0
    parent: str | None = None

    @property
    def itemsets(self) -> Antecedent:
        return tuple(map(tuple, self.antecedent))


def rule_table(rules: list[Rule]) -> pd.DataFrame:
    """A row a rule, as in rules.csv."""
    rows = [rule.model_dump() | {"antecedent": written(rule.itemsets)} for rule in rules]
    return pd.DataFrame(rows, columns=COLUMNS)
