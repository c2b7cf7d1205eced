"""Plots of trained networks, with matplotlib.

Each function takes a fitted estimator, or a pipeline that ends in one::

    from cbd.models import SOM, plots

    som = SOM().fit(X)
    plots.summary(som, X, y)  # what `train-nn --plot` shows
    plots.u_matrix(som, X, y, ax=ax)  # one panel of it

They all draw from a `View`, which holds the rows, the answers and the prototypes. `reading` makes
one of an estimator, and the scripts make one of a model file. `pages` chooses the panels, which are
in `scores`, `space`, `maps`, `images` and `memories`. `canvas`, `plane` and `writing` serve those.
"""

from cbd.models.plots.images import prototype_images
from cbd.models.plots.maps import colour_map, component_planes, members, u_matrix
from cbd.models.plots.memories import energy, recall
from cbd.models.plots.pages import summary
from cbd.models.plots.scores import (
    confusion_matrix,
    fitted_values,
    learning_curve,
    recalled_patterns,
)
from cbd.models.plots.space import decision_regions, fitted_curve, lattice, scatter

__all__ = [
    "colour_map", "component_planes", "confusion_matrix", "decision_regions", "energy",
    "fitted_curve", "fitted_values", "lattice", "learning_curve", "members", "prototype_images",
    "recall", "recalled_patterns", "scatter", "summary", "u_matrix",
]  # fmt: skip
