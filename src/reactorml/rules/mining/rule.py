"""A rule with its evidence, and the settings under which rules are mined."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from reactorml.rules.events.settings import ActionSettings
from reactorml.rules.events.timeline import Antecedent, written
from reactorml.stored import Fitted

PAPER_CONFIDENCE = 0.6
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
    "base_rate",
    "min_move",
    "automatic",
    "explained_by",
    "alike",
]


class MiningSettings(ActionSettings):
    """How rules are counted, and which are kept."""

    method: Literal["default", "paper"] = Field(
        "default", description="Count in time and keep non-redundant rules, or list as the paper."
    )
    max_length: int = Field(30, ge=1, le=200, description="Most itemsets looked back over.")
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Least share in which it follows. For method=paper, 0.6."
    )
    max_rules: int = Field(
        50_000, ge=1, le=10**7, description="Mining stops with advice past this many."
    )
    permutations: int = Field(199, ge=1, le=99_999, description="Shifted logs in the test.")
    alpha: float = Field(
        0.05, gt=0, lt=1, description="The chance of any significant rule where there is none."
    )

    @property
    def least_confidence(self) -> float:
        """`min_confidence`, or the method's default."""
        default = PAPER_CONFIDENCE if self.method == "paper" else 0.0
        return default if self.min_confidence is None else self.min_confidence

    @property
    def doubtful_confidence(self) -> float:
        """The least for a rule that is not significant, as chance gives any number of weak ones."""
        return PAPER_CONFIDENCE if self.min_confidence is None else self.min_confidence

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
    base_rate : the share of all time from which the event follows.
    lift : confidence over the base rate.
    zero_lag : whether most events share their action's timestamp, so that the order is unknown.
    p_value : corrected for the whole search.
    score : log likelihood ratio of the confidence against that share of all time.
    parent : the written antecedent of the longest listed sub-rule.
    significant : whether it is a finding: beyond chance, and explained by nothing else.
    move_limit : the last action, a set-point's move, counts only if it is larger.
    min_move : the smallest such move that the event followed.
    automatic : what the last action answers to, if an automatic system seems to work it.
    explained_by : a stronger rule's written antecedent, a cycle or a signal.
    alike : the antecedents and cycles that the log cannot tell from this one.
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
    base_rate: float | None = None
    move_limit: float = 0.0
    min_move: float | None = None
    automatic: str | None = None
    explained_by: str | None = None
    alike: list[str] = Field([])

    @property
    def itemsets(self) -> Antecedent:
        return tuple(map(tuple, self.antecedent))


def rule_table(rules: list[Rule]) -> pd.DataFrame:
    """A row a rule, as in rules.csv."""
    rows = [
        rule.model_dump()
        | {"antecedent": written(rule.itemsets), "alike": " | ".join(rule.alike) or None}
        for rule in rules
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
