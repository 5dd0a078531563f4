"""A user's Python function as a model."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import match_heading
from reactorml.networks.forward import Array


class FunctionModel:
    """`f(a, b, c=1)` of numbers or arrays, or `f(cases)` of a DataFrame. It is taken as exact.

    It returns one output, or several as a dict, a DataFrame or a tuple. NaN is a failed run.
    """

    differentiable = False

    def __init__(
        self, function: Callable[..., Any], examples: pd.DataFrame, unnamed: Sequence[str] = ()
    ) -> None:
        """Try `function` on a few `examples`, which have a column for all that may be an input.

        `unnamed` are likely outputs, and are passed only to a function that asks for them. If one
        is left over, it names a lone output that has no name.
        """
        self._function, unasked = function, list(unnamed)
        while True:
            try:
                names = self._try(examples, unasked)
                break
            except (KeyError, AttributeError) as error:
                # A function of a table shows only now that it reads such a column.
                if not (asked := [name for name in unasked if f"'{name}'" in str(error)]):
                    raise
                unasked.remove(asked[0])
        spare = [name for name in unnamed if not match_heading(name, self.inputs)]
        self.outputs = spare if names == [""] and len(spare) == 1 else [n or "y" for n in names]
        self.spans = np.zeros(len(self.inputs))

    def means(self, x: Array, xp: ModuleType = np) -> np.ndarray:
        return np.column_stack(list(self._run(x).values()))

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return np.zeros_like(means)

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return np.ones(len(x), dtype=bool)

    def _try(self, examples: pd.DataFrame, unasked: list[str]) -> list[str]:
        """Find how the function is called. Returns the names that it gives its outputs."""
        self.inputs, self.defaults, self._takes_table = _signature(
            self._function, list(examples), unasked
        )
        x = np.empty((len(examples), len(self.inputs)))
        for column, name in enumerate(self.inputs):
            if (given := match_heading(name, examples)) is None and name not in self.defaults:
                raise InputError(
                    f"The function needs a value for {name}. Give it a distribution or a number "
                    "in the priors."
                )
            x[:, column] = examples[given] if given else self.defaults[name]
        self._takes_arrays = self._takes_table or self._works_on_arrays(x)
        return list(self._run(x))

    def _run(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return self._at_once(x) if self._takes_arrays else self._one_by_one(x)

    def _works_on_arrays(self, x: np.ndarray) -> bool:
        """`np.max([a, b])` accepts arrays and means something else, so the answers must agree."""
        try:
            together = np.array(list(self._at_once(x).values()))
        except Exception:  # if the function itself is at fault, it fails again on one case
            return False
        with suppress(TypeError, IndexError, AttributeError):
            apart = np.array(list(self._one_by_one(x).values()))
            return apart.shape == together.shape and np.allclose(apart, together, 1e-9, 0, True)
        return True

    def _at_once(self, x: np.ndarray) -> dict[str, np.ndarray]:
        columns = dict(zip(self.inputs, x.T.copy(), strict=True))
        with np.errstate(all="ignore"):
            if self._takes_table:
                result = self._function(pd.DataFrame(columns))
            else:
                result = self._function(**columns)
        if isinstance(result, np.ndarray) and result.ndim == 2:
            result = tuple(result.T)
        return {
            name: np.broadcast_to(np.asarray(values, dtype=float), len(x))
            for name, values in _by_name(result).items()
        }

    def _one_by_one(self, x: np.ndarray) -> dict[str, np.ndarray]:
        rows, first_error = [], None
        for case in x.tolist():
            try:
                result = self._function(**dict(zip(self.inputs, case, strict=True)))
            except (ArithmeticError, ValueError) as error:  # as `math` raises where NumPy gives NaN
                first_error, result = first_error or error, {}
            several = isinstance(result, np.ndarray) and result.ndim == 1
            rows.append(_by_name(tuple(result) if several else result))
        if first_error and not any(rows):
            if not hasattr(self, "outputs"):
                raise first_error
            return {name: np.full(len(x), np.nan) for name in self.outputs}
        return {
            name: np.array([row.get(name, np.nan) for row in rows], dtype=float)
            for name in next(filter(None, rows))
        }


def _signature(
    function: Callable[..., Any], offered: list[str], unasked: list[str]
) -> tuple[list[str], dict[str, float], bool]:
    """The inputs, their defaults, and whether they are passed as one table."""
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in named if p.default is p.empty]
    others = [name for name in offered if name not in unasked]
    if len(required) == 1 and not any(match_heading(p.name, offered) for p in named):
        return others, {}, True
    # Other defaults are options, which the function keeps to itself.
    defaults = {p.name: float(p.default) for p in named if isinstance(p.default, float)}
    defaults |= {
        p.name: float(p.default)
        for p in named
        if isinstance(p.default, Real) and match_heading(p.name, offered)
    }
    inputs = [p.name for p in named if p.name in required or p.name in defaults]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        inputs += [name for name in others if not match_heading(name, inputs)]
    return inputs, defaults, False


def _by_name(result: Any) -> dict[str, Any]:
    """A function's result by output. A lone one has the empty name."""
    if isinstance(result, Mapping | pd.DataFrame):
        return {str(name): result[name] for name in result}
    if isinstance(result, tuple):
        numbered = [f"y{number}" for number in range(len(result))] if len(result) > 1 else [""]
        return dict(zip(getattr(result, "_fields", numbered), result, strict=True))
    return {"": result}
