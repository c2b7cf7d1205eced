"""The estimator that the options ask for."""

from argparse import Namespace
from typing import Any

import numpy as np

from cbd import DataError, models
from cbd.formats.dialect import quote
from cbd.formats.tables import some
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.saving.preparation import Facts
from cbd.models.scripts.dataset import ENOUGH
from cbd.models.scripts.options import flag, refuse
from cbd.models.scripts.targets import identity

# Each option sets whichever of these the estimator has.
SETTINGS = {
    "epochs": ["epochs"],
    "rate": ["learning_rate"],
    "hidden": ["hidden_layer_sizes"],
    "units": ["n_units", "n_centres", "prototypes_per_class"],
    "shape": ["shape"],
    "rule": ["rule"],
    "radius": ["radius"],
    "validation": ["validation_fraction"],
    "early_stopping": ["early_stopping"],
    "patience": ["n_iter_no_change"],
    "class_weight": ["class_weight"],
}
UNUSED = {
    "solve": ["epochs", "rate"],
    "batch": ["rate"],
}  # options that these rules have no use for
# No one decay suits both clean and noisy data, so training tries a few. The first wins a tie.
DECAYS = {
    "regression": {"alpha": [1e-4, 0.03, 0.2, 1], "ridge": [1e-3, 0.03, 1]},
    "classification": {"alpha": [0.1, 1e-4], "ridge": [0.3, 1e-3]},
}


def estimator_for(facts: Facts, rows: int, options: Namespace) -> Any:
    """The estimator for the task, with the user's settings, and others that suit the table."""
    network = options.network
    estimator = getattr(models, ESTIMATORS[network][facts["task"]])()
    defaults = estimator.get_params()
    chosen = {"backend": options.backend}
    if "random_state" in defaults:
        chosen["random_state"] = options.seed
    if defaults.get("epochs"):  # an estimator's default suits about a thousand rows
        chosen["epochs"] = int(np.clip(defaults["epochs"] * np.sqrt(1000 / rows), 10, 1000))
    chosen |= settings_given(defaults, facts["task"], options)

    # At a constant rate the weights jitter to the end, and the model is wherever they stop.
    is_plain = not (chosen.keys() & {"learning_rate", "early_stopping"})
    if network == "mlp" and rows >= ENOUGH and is_plain:
        chosen.setdefault("final_learning_rate", 0)
    refuse_idle_options(defaults | chosen, facts, rows, options)
    if isinstance(chosen.get("class_weight"), dict):
        chosen["class_weight"] = by_number(chosen["class_weight"], facts["classes"])
    return estimator.set_params(**chosen)


def settings_given(defaults: dict[str, Any], task: str, options: Namespace) -> dict[str, Any]:
    """The settings that the options and --set ask for, among those that have `defaults`."""
    network = options.network
    chosen = {}
    for option, names in SETTINGS.items():
        if not (found := defaults.keys() & names):
            regression = option == "class_weight" and task == "regression"
            refuse(options, [option], "regression" if regression else network)
        elif getattr(options, option) is not None:
            chosen[found.pop()] = getattr(options, option)
    for name, value in options.set or []:
        if name not in defaults:
            raise DataError(f"{network} has no setting {name!r}. It has {', '.join(defaults)}.")
        if isinstance(value, str) and isinstance(defaults[name], int | float):
            raise DataError(f"{name} takes a value such as {defaults[name]}, not {value!r}.")
        chosen[name] = value
    return chosen


def refuse_idle_options(
    settings: dict[str, Any], facts: Facts, rows: int, options: Namespace
) -> None:
    """Refuse an option that the network has, but that would do nothing in this training."""
    rule = str(settings.get("rule"))
    refuse(options, UNUSED.get(rule, []), f"{options.network} with --rule {rule}")
    if options.patience is not None and not settings.get("early_stopping"):
        raise DataError("--patience applies only with --early-stopping.")
    if settings.get("class_weight") and not facts["classes"]:
        refuse(options, ["class_weight"], "patterns")
    if rows >= ENOUGH or facts["task"] == "regression":
        refuse(options, ["starts"], f"regression, or to a table of {ENOUGH} rows or more")


def by_number(weights: dict[Any, float], classes: list[str]) -> dict[int, float]:
    """The user names the classes, and the estimator knows them by their numbers."""
    numbers = {identity(name): number for number, name in enumerate(classes)}
    for name in map(str, weights):
        if identity(name) not in numbers:
            known = some([quote(label) for label in classes], 12)
            raise DataError(
                f"the target has no class {quote(name)} to give a weight to.",
                remedy=f"It has {known}." if classes else "",
            )
    return {numbers[identity(str(name))]: weight for name, weight in weights.items()}


def decays_to_try(estimator: Any, facts: Facts, rows: int, options: Namespace) -> dict[str, Any]:
    """The weight decays to compare. There are none for very few rows, or for very many."""
    settings = estimator.get_params()
    task = facts["task"]
    fewest = max(ENOUGH, 3 * len(facts["classes"]))
    if task not in DECAYS or not fewest <= rows <= 5000 or settings.get("rule") == "lms":
        return {}
    # Stopping early guards against overfitting by itself, and the folds' scores ignore weights.
    if settings.get("early_stopping") or settings.get("class_weight"):
        return {}
    free = settings.keys() - dict(options.set or [])
    return {name: values for name, values in DECAYS[task].items() if name in free}


def option_for(setting: str, options: Namespace) -> str:
    """What the user calls an estimator's setting: its option, unless it is given with --set."""
    if setting not in dict(options.set or []):
        for option, settings in SETTINGS.items():
            if setting in settings:
                return flag(option)
    return setting
