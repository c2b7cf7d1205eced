"""What the plots need to know of a trained network and of some rows, in the user's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cbd import Array
from cbd.models.grid import Grid


@dataclass(kw_only=True)
class View:
    network: str  # as train-nn calls it
    task: str  # classification, regression, patterns or clustering
    features: list[str]
    targets: list[str]
    classes: list[str]
    predict: Callable[[Array], Array]  # from rows like `x` to rows like `y`

    x: Array  # NaN in a gap
    y: Array  # the answers: values, or one column of class numbers or of winning units
    t: Array  # the targets: values, or one column of class numbers; NaN where not known
    names: list[str] | None = None  # of the rows
    rows: str = "rows"  # what a title calls them, such as "held-out rows"
    bounds: Array | None = None  # the lowest and the highest of each input in training

    errors: Sequence[float] = field(default_factory=list)
    validation_errors: Sequence[float] = field(default_factory=list)

    prototypes: Array | None = None  # a row like those of `x` for each unit
    prototype_classes: Array | None = None
    grid: Grid | None = None
    heights: Array | None = None  # the U-matrix
    colours: bool = False  # whether the rows are colours, whatever the inputs are called

    @property
    def known(self) -> NDArray[np.bool_]:
        """Which rows have a target."""
        return np.asarray(np.isfinite(self.t).all(axis=1) & (self.t.shape[1] > 0))

    @property
    def winners(self) -> NDArray[np.intp]:
        return self.y[:, 0].astype(np.intp)

    def points(self) -> Array:
        """The prototypes, for a plot that cannot do without."""
        if self.prototypes is None:
            raise ValueError("this plot needs prototypes: those of a SOM, Competitive, LVQ or RBF.")
        return self.prototypes

    def map_grid(self) -> Grid:
        """The grid, for a plot that cannot do without."""
        if self.grid is None:
            raise ValueError("this plot needs a SOM.")
        return self.grid

    def require(self, *tasks: str) -> None:
        if self.task not in tasks:
            raise ValueError(f"this plot is for {' or '.join(tasks)}, not for {self.task}.")

    def unit_classes(self) -> Array:
        """The commonest class among the rows that each unit wins, or NaN."""
        votes = np.zeros((len(self.points()), len(self.classes) or 1))
        if self.known.any():
            np.add.at(votes, (self.winners[self.known], self.t[self.known, 0].astype(int)), 1)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), np.nan)

    def counted(self, number: int) -> str:
        """Such as "30 held-out rows"."""
        return f"{number:,} {self.rows.removesuffix('s') if number == 1 else self.rows}"
