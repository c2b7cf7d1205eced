"""A model's answers to rows of inputs, and how good they are."""

from typing import Any

import numpy as np

import cbd
from cbd import Array
from cbd.backends.choice import Backend
from cbd.formats.model import Model


class Answers:
    def __init__(self, model: Model, x: Array, backend: Backend) -> None:
        self.model, self.x, self.backend = model, x, backend
        self.task, self.classes = model.facts["task"], model.facts["classes"]
        inputs = dict.fromkeys(model.diagram.inputs, x)
        self.trace = cbd.simulate(model.diagram, inputs=inputs, backend=backend)

    @property
    def y(self) -> Array:
        """In the form of the targets: values, or one column of class numbers or of units."""
        if self.task in ("regression", "patterns"):
            return self.trace["y"]
        return self.trace["label" if "label" in self.trace else "winner"][:, None]

    def columns(self) -> list[tuple[str, Any]]:
        columns: list[tuple[str, Any]] = []
        if self.classes:
            columns += [("prediction", [self.classes[int(i)] for i in self.y[:, 0]])]
        if self.task == "clustering":
            winners = self.trace["winner"].astype(int)
            columns += [("winner", winners)]
            if "heights" in self.model.arrays:
                places = np.unravel_index(winners, self.model.arrays["heights"].shape)
                columns += zip(["row", "column"], places, strict=True)
            columns += [("distance", self.trace["distance"])]
        elif not self.classes:
            names = self.model.facts["targets"] if self.y.shape[1] > 1 else ["prediction"]
            columns += zip(names, self.y.T, strict=True)
        return columns

    def quality(self, t: Array) -> str:
        """Only the rows with a target are scored: those of `t` that hold no NaN."""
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


def closeness(y: Array, t: Array) -> str:
    size = max(abs(t).max(), abs(y).max()) or 1  # in these units no square overflows
    squares, varied = (((y - t) / size) ** 2).mean(0), np.ptp(t, axis=0) > 0
    text = f"RMS error {size * np.sqrt(squares.mean()):.3g}"
    if varied.any():
        text += f", R^2 {1 - np.mean(squares[varied] / (t / size).var(0)[varied]):.3f}"
    return text
