"""Saving a fitted estimator as the model folder that the commands read."""

from os import PathLike
from pathlib import Path

from sklearn.utils.validation import check_is_fitted

from reactorml.errors import InputError
from reactorml.estimators import SettingsEstimator
from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder
from reactorml.stored import ModelCard, Origin


def save_model(
    estimator: SettingsEstimator, folder: str | PathLike[str], origin: Origin | None = None
) -> Path:
    """Write the model of a fitted estimator to `folder`, and return that.

    `origin` says what its data were. By default a surrogate's are simulated, and others measured.
    """
    if not isinstance(estimator, SettingsEstimator):
        raise InputError(
            "Give a fitted FluxRegressor, SurrogateRegressor or RuleMiner, not "
            f"{type(estimator).__name__}. Of a grid search, give its best_estimator_."
        )
    check_is_fitted(estimator)
    scorecard = estimator.scorecard()
    card = ModelCard(
        **dict(scorecard),
        origin=origin or ("simulated" if scorecard.kind == "surrogate" else "measured"),
        settings=estimator.settings_.model_dump(mode="json"),
        seed=estimator.seed_,
        data=[],
    )
    with output_folder(Path(folder), "save_model") as staging:
        write_model(staging, card, estimator.model_.to_parameters())
    return Path(folder)
