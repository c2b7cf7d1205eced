"""The estimator that the options ask for."""

from argparse import Namespace
from typing import Any

import numpy as np

from cbd import DataError, models
from cbd.formats.dialect import quote
from cbd.formats.tables import some
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.saving.preparation import Facts
from cbd.models.scripts.lessons import ENOUGH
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
UNUSED = {"solve": ["epochs", "rate"], "batch": ["rate"]}  # by these rules
# No one decay suits both clean and noisy data, so training tries a few. The first wins a tie.
DECAYS = {
    "regression": {"alpha": [1e-4, 0.03, 0.2, 1], "ridge": [1e-3, 0.03, 1]},
    "classification": {"alpha": [0.1, 1e-4], "ridge": [0.3, 1e-3]},
}


def estimator_for(facts: Facts, rows: int, options: Namespace) -> Any:
    network = options.network
    estimator = getattr(models, ESTIMATORS[network][facts["task"]])()
    defaults = estimator.get_params()
    chosen = {"backend": options.backend, "random_state": options.seed}
    if defaults.get("epochs"):  # the estimators' own suit about a thousand rows
        chosen["epochs"] = int(np.clip(defaults["epochs"] * np.sqrt(1000 / rows), 10, 1000))
    chosen = {name: value for name, value in chosen.items() if name in defaults}

    for option, names in SETTINGS.items():
        if not (found := defaults.keys() & names):
            regression = option == "class_weight" and facts["task"] == "regression"
            refuse(options, [option], "regression" if regression else network)
        elif getattr(options, option) is not None:
            chosen[found.pop()] = getattr(options, option)
    for name, value in options.set or []:
        if name not in defaults:
            raise DataError(f"{network} has no setting {name!r}. It has {', '.join(defaults)}.")
        if isinstance(value, str) and isinstance(defaults[name], int | float):
            raise DataError(f"{name} takes a value such as {defaults[name]}, not {value!r}.")
        chosen[name] = value
    # At a constant rate the weights jitter to the end, and the model is wherever they stop.
    is_plain = not (chosen.keys() & {"learning_rate", "early_stopping"})
    if network == "mlp" and rows >= ENOUGH and is_plain:
        chosen.setdefault("final_learning_rate", 0)
    rule = str((defaults | chosen).get("rule"))
    refuse(options, UNUSED.get(rule, []), f"{network} with --rule {rule}")
    if options.patience is not None and not chosen.get("early_stopping"):
        raise DataError("--patience applies only with --early-stopping.")
    if chosen.get("class_weight") and not facts["classes"]:
        refuse(options, ["class_weight"], "patterns")
    if isinstance(chosen.get("class_weight"), dict):
        chosen["class_weight"] = by_number(chosen["class_weight"], facts["classes"])
    return estimator.set_params(**chosen)


def by_number(weights: dict[Any, float], classes: list[str]) -> dict[int, float]:
    """The user names the classes, and the estimator knows them by their numbers."""
    numbers = {identity(name): number for number, name in enumerate(classes)}
    for name in map(str, weights):
        if identity(name) not in numbers:
            raise DataError(
                f"the target has no class {quote(name)} to give a weight to.",
                remedy=f"It has {some([quote(known) for known in classes], 12)}."
                if classes
                else "",
            )
    return {numbers[identity(str(name))]: weight for name, weight in weights.items()}


def decays_to_try(estimator: Any, facts: Facts, rows: int, options: Namespace) -> dict[str, Any]:
    """None with too few rows to judge by, or so many that decay hardly matters."""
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
