"""The estimator that the options ask for."""

from argparse import Namespace
from typing import Any

import numpy as np

from cbd import DataError, models
from cbd.models.scripts.networks import DECAYS, ESTIMATORS, SETTINGS, UNUSED
from cbd.models.scripts.options import refuse


def estimator_for(task: str, rows: int, options: Namespace) -> Any:
    network = options.network
    estimator = getattr(models, ESTIMATORS[network][task])()
    defaults = estimator.get_params()
    chosen = {"backend": options.backend, "random_state": options.seed}
    if "epochs" in defaults:  # the estimators' own suit about a thousand rows
        chosen["epochs"] = int(np.clip(defaults["epochs"] * np.sqrt(1000 / rows), 10, 1000))
    chosen = {name: value for name, value in chosen.items() if name in defaults}

    for option, names in SETTINGS.items():
        if not (found := defaults.keys() & names):
            refuse(options, [option], network)
        elif getattr(options, option) is not None:
            chosen[found.pop()] = getattr(options, option)
    for name, value in options.set or []:
        if name not in defaults:
            raise DataError(f"{network} has no setting {name!r}. It has {', '.join(defaults)}.")
        if isinstance(value, str) and isinstance(defaults[name], int | float):
            raise DataError(f"{name} takes a value such as {defaults[name]}, not {value!r}.")
        chosen[name] = value
    rule = str((defaults | chosen).get("rule"))
    refuse(options, UNUSED.get(rule, []), f"{network} with --rule {rule}")
    return estimator.set_params(**chosen)


def decays_to_try(estimator: Any, task: str, rows: int, options: Namespace) -> dict[str, Any]:
    """None with too few rows to judge by, or so many that decay hardly matters."""
    settings = estimator.get_params()
    if task != "regression" or not 50 <= rows <= 5000 or settings.get("rule") == "lms":
        return {}
    free = settings.keys() - dict(options.set or [])
    return {name: values for name, values in DECAYS.items() if name in free}


def option_for(setting: str, options: Namespace) -> str:
    """What the user calls an estimator's setting: its option, unless it is given with --set."""
    if setting not in dict(options.set or []):
        for option, settings in SETTINGS.items():
            if setting in settings:
                return f"--{option}"
    return setting
