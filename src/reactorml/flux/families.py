"""The table of families of flux models. A new family is one module and one row here."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from reactorml.flux.dropout.paper import PaperNetworks
from reactorml.flux.dropout.pooled import PooledNetworks
from reactorml.flux.gp.paper import PaperGP
from reactorml.flux.gp.pooled import PooledGP
from reactorml.flux.regression.regressor import Regressor

if TYPE_CHECKING:
    from reactorml.flux.regression.fits import Fits, Task


@dataclass(frozen=True)
class Family:
    """One value of the setting `model`.

    Attributes
    ----------
    title : what reports call it.
    trainer : `module:function` from a `Task` to `Fits`. Predicting never imports it.
    regressors : the classes that it returns.
    """

    title: str
    trainer: str
    regressors: tuple[type[Regressor], ...]

    def fit(self, task: Task) -> Fits:
        return resolve_name(self.trainer)(task)


FAMILIES = {
    "gp": Family("Gaussian process", "reactorml.flux.gp.fit:fit_gp", (PooledGP, PaperGP)),
    "dropout": Family(
        "dropout networks",
        "reactorml.flux.dropout.fit:fit_dropout",
        (PooledNetworks, PaperNetworks),
    ),
}
DEFAULT_FAMILY = "gp"


def restore_regressor(stored: object) -> object:
    """A stored regressor's fields as an instance of the class that its `family` names."""
    if not isinstance(stored, dict):
        return stored
    for family in FAMILIES.values():
        for regressor in family.regressors:
            if regressor.model_fields["family"].default == stored.get("family"):
                return regressor.model_validate(stored)
    raise ValueError(f"There is no family {stored.get('family')!r}")
