"""A model's answers to rows of inputs, and how good they are."""

from zlib import crc32

import numpy as np

import cbd
from cbd import Array
from cbd.backends.choice import Backend
from cbd.formats.model import Model
from cbd.models.mlp import class_probabilities
from cbd.models.scripts.printing import Column


def fingerprint(x: Array) -> int:
    """A checksum, by which a model knows its training rows again."""
    return crc32(np.ascontiguousarray(x).data)


class Answers:
    """The run of a model's diagram on the rows `x`, one step a row."""

    def __init__(self, model: Model, x: Array, backend: Backend) -> None:
        self.model = model
        self.x = x
        self.backend = backend
        self.task = model.facts["task"]
        self.classes = model.facts["classes"]
        inputs = dict.fromkeys(model.diagram.inputs, x)
        self.trace = cbd.simulate(model.diagram, inputs=inputs, backend=backend)

    def are_training_rows(self, t: Array) -> bool:
        """Whether these are the rows that the model was trained on, with any that lack a target."""
        has_target = np.isfinite(t).all(axis=1)
        marks = fingerprint(self.x), fingerprint(self.x[has_target])
        return self.model.facts.get("rows") in marks

    @property
    def y(self) -> Array:
        """In the form of the targets: values, or one column of class numbers or of units."""
        if self.task in ("regression", "patterns"):
            return self.trace["y"]
        return self.trace["label" if "label" in self.trace else "winner"][:, None]

    def columns(self) -> list[Column]:
        """The answers as the user sees them."""
        columns: list[Column] = []
        if self.classes:
            columns.append(("prediction", [self.classes[int(i)] for i in self.y[:, 0]]))
        if self.task == "clustering":
            columns += self.winners()
        elif not self.classes:
            names = self.model.facts["targets"] if self.y.shape[1] > 1 else ["prediction"]
            columns += zip(names, self.y.T, strict=True)
        return columns

    def winners(self) -> list[Column]:
        """For clusters: each row's winning unit, its place on a map, and its distance."""
        winners = self.trace["winner"].astype(int)
        columns: list[Column] = []
        if names := self.model.facts.get("unit names"):
            columns.append(("resembles", [names[winner] for winner in winners]))
        columns.append(("winner", winners))
        if "heights" in self.model.arrays:
            places = np.unravel_index(winners, self.model.arrays["heights"].shape)
            columns += zip(["row", "column"], places, strict=True)
        return [*columns, ("distance", self.trace["distance"])]

    def probabilities(self) -> list[Column]:
        """Of each class, or of each target being on, if the network gives them."""
        if "probabilities" not in self.model.facts:
            return []
        p = self.trace[self.model.facts["probabilities"]]
        if self.classes:
            p = class_probabilities(p)
        names = [f"P({name})" for name in self.classes or self.model.facts["targets"]]
        return list(zip(names, p.T, strict=True))

    def quality(self, t: Array) -> str:
        """The score, in words. Only the rows with a target count: those of `t` that hold no NaN."""
        parts = []
        if self.task == "clustering":
            parts += [f"mean distance to the winner {self.trace['distance'].mean():.3g}"]
        if "torn" in self.trace:
            parts += [f"topographic error {self.trace['torn'].mean():.3f}"]
        known = np.isfinite(t).all(1) & (t.shape[1] > 0)
        if known.any() and self.task == "regression":
            parts += [closeness(self.y[known], t[known])]
        elif known.any():
            right = (self.y[known] == t[known]).all(1)
            parts += [f"{right.sum():,} of {len(right):,} right (accuracy {right.mean():.1%})"]
        return ", ".join(parts)

    def report(self, heading: str, t: Array) -> None:
        """Print the score and, for classes, that of always guessing the commonest."""
        if quality := self.quality(t):
            print(f"{heading}: {quality}.")
        if not self.classes or (known := np.isfinite(t).sum()) < 2:
            return
        sizes = np.bincount(t[t >= 0].astype(int), minlength=1)
        commonest = self.classes[sizes.argmax()]
        print(
            f"  Always guessing the commonest class, {commonest}, gets {sizes.max() / known:.1%}."
        )


def closeness(y: Array, t: Array) -> str:
    """The score of a regression: its RMS error and, if the targets vary, R^2."""
    size = max(abs(t).max(), abs(y).max()) or 1  # in these units no square overflows
    squares = (((y - t) / size) ** 2).mean(axis=0)
    text = f"RMS error {size * np.sqrt(squares.mean()):.3g}"
    varies = np.ptp(t, axis=0) > 0
    if varies.any():
        variances = (t / size).var(axis=0)
        text += f", R^2 {1 - np.mean(squares[varies] / variances[varies]):.3f}"
    return text
