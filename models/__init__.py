"""The classic neural networks, each as a block diagram, and estimators that feed the diagrams.

Each network is a short file with a `training` and a `recall` diagram. A weight is a Delay block in
the first, and a Constant in the second. Here a Hebb net learns AND, one step a sample::

    import cbd
    from cbd.models import HebbClassifier, hebb

    x = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
    t = [[1], [-1], [-1], [-1]]
    cbd.simulate(hebb.training([[0, 0]], [0]), inputs={"x": x, "t": t}).final["W"]  # [[2, 2]]
    HebbClassifier().fit(x, [1, -1, -1, -1]).weights_  # the same diagram, and the same weights

Read `hebb` and `perceptron` first. `parts`, `distances`, `schedules` and `grid` hold what networks
share; `costs` and `descent` belong to `mlp`, and `updates` to `hopfield`. Around the networks are:

- `estimators`: scikit-learn's `fit` and `predict`.
- `plots`: pictures of what a network has learned.
- `saving`: from a fitted estimator to a model file.
- `scripts`: the commands train-nn and run-nn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbd.models.estimators import *  # noqa: F403
    from cbd.models.saving.estimators import save as save


def __getattr__(name: str) -> Any:
    """Load the estimators on first use: scikit-learn is slow to import, and diagrams need none."""
    if name[0].isupper() or name == "__all__":
        return getattr(import_module("cbd.models.estimators"), name)
    if name == "save":
        return import_module("cbd.models.saving.estimators").save
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
