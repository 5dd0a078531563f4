"""The base of the estimators, which turns a settings model into scikit-learn's parameters."""

import os
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from reactorml.errors import InputError
from reactorml.settings import RunSettings, Settings, validated
from reactorml.stored import Fitted, Scorecard


class SettingsEstimator[S: Settings](BaseEstimator):
    """An estimator with a keyword argument for each field of `settings_class`.

    Its first argument may be a whole settings object, which the keywords then amend.
    `random_state` and `n_jobs` mean what they do in scikit-learn.
    """

    settings_class: ClassVar[type[Settings]]
    settings: S | None
    random_state: int | np.random.RandomState | None
    n_jobs: int | None
    model_: Fitted
    settings_: S
    seed_: int

    def __init__(self, settings: S | None = None, **keywords: Any) -> None:
        """Each subclass gets its own from `_constructor`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__init__ = _constructor(cls.__name__, _defaults(cls.settings_class))  # type: ignore[method-assign]

    def resolved_settings(self, **fixed: Any) -> S:
        """The validated settings, with `fixed` over them. Defaults count as not given."""
        defaults = _defaults(self.settings_class)
        given = {} if self.settings is None else self.settings.model_dump(exclude_unset=True)
        for name, default in defaults.items():
            value = getattr(self, name)
            if not (type(value) is type(default) and value == default):
                given[name] = value
        return validated(self.settings_class, given | fixed)  # type: ignore[return-value]

    def resolved_seed(self) -> int:
        """`random_state` as a number, which is drawn afresh if it is None or a generator."""
        if isinstance(self.random_state, int | np.integer):
            return validated(RunSettings, {"seed": int(self.random_state)}).seed
        return int(check_random_state(self.random_state).randint(2**31))

    def resolved_jobs(self) -> int:
        """`n_jobs` as a number of workers: None is one, and -1 is every core."""
        jobs = 1 if self.n_jobs is None else self.n_jobs
        if not isinstance(jobs, int | np.integer) or jobs == 0:
            raise InputError(f"n_jobs cannot be {jobs!r}. Give a count, or -1 for every core.")
        return int(jobs if jobs > 0 else max((os.process_cpu_count() or 1) + 1 + jobs, 1))

    def scorecard(self) -> Scorecard:
        """What `save_model` writes on the card of the fitted `model_`."""
        raise NotImplementedError


def _defaults(settings_class: type[Settings]) -> dict[str, Any]:
    """Each setting's default. scikit-learn allows no mutable one, so None stands for those."""
    defaults = {name: field.default for name, field in settings_class.model_fields.items()}
    return {
        name: value if isinstance(value, str | int | float | tuple) else None
        for name, value in defaults.items()
    }


def _constructor(name: str, defaults: dict[str, Any]) -> Callable[..., None]:
    """An `__init__` with a real signature, from which scikit-learn learns the parameters."""
    keywords = defaults | {"random_state": 0, "n_jobs": None}
    signature = Signature(
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            Parameter("settings", Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(Parameter(key, Parameter.KEYWORD_ONLY, default=v) for key, v in keywords.items()),
        ]
    )

    def __init__(self: Any, *arguments: Any, **given: Any) -> None:
        try:
            bound = signature.bind(self, *arguments, **given)
        except TypeError as error:
            raise TypeError(f"{name}: {error}. It takes: {', '.join(keywords)}.") from None
        bound.apply_defaults()
        vars(self).update({key: value for key, value in bound.arguments.items() if key != "self"})

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__
