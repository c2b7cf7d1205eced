"""The steps from a table's row to a network's inputs.

A row has one number for each column. A word is its place in the column's vocabulary, a date is a
year, and a gap is NaN. Each step has two methods: `of` works on a whole table, for training, and
`blocks` builds the same step in the saved diagram. A step with nothing to do adds no blocks.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import cbd
from cbd import Array, Signal
from cbd.blocks import Finite

Facts = dict[str, Any]  # what a model file says of its network and its table


@dataclass
class Filling:
    """Each gap becomes its column's `usual` value. With None, gaps are left as they are."""

    usual: Array | None = None

    def of(self, x: Array) -> Array:
        return x if self.usual is None else np.where(np.isnan(x), self.usual, x)

    def blocks(self, x: Signal) -> Signal:
        if self.usual is None:
            return x
        d = x.diagram
        with d.group("filling", is_block=True):
            known = x.through(Finite()).named("known")
            return cbd.where(known, x, d.constant(self.usual, "usual"))


@dataclass
class OneHot:
    """Column i becomes `sizes[i]` inputs, one for each of its words. With 0 it stays as it is."""

    sizes: list[int]

    @classmethod
    def from_facts(cls, facts: Facts) -> Self:
        return cls(facts.get("one-hot") or [0] * len(facts["features"]))

    @property
    def columns(self) -> NDArray[np.intp]:
        """For each input, the column that it comes from."""
        return np.arange(len(self.sizes)).repeat(np.maximum(self.sizes, 1))

    @property
    def words(self) -> NDArray[np.intp]:
        """For each input, the number of the word that turns it on, or -1 if it has none."""
        return np.concatenate([np.arange(size) if size else [-1] for size in self.sizes])

    def of(self, x: Array) -> Array:
        if not any(self.sizes):
            return x
        values = x[:, self.columns]
        return np.where((self.words >= 0) & ~np.isnan(values), values == self.words, values)

    def blocks(self, x: Signal) -> Signal:
        if not any(self.sizes):
            return x
        d = x.diagram
        with d.group("one-hot coding", is_block=True):
            values = x[d.constant(self.columns, "column")]
            word = d.constant(self.words, "word")
            return cbd.where(word >= 0, values == word, values)

    def inverse(self, inputs: Array) -> Array:
        """The rows that these inputs come nearest to: in each column, its strongest word."""
        parts = np.split(inputs, np.flatnonzero(np.diff(self.columns)) + 1, axis=1)
        pairs = zip(parts, self.sizes, strict=True)
        return np.column_stack([part.argmax(1) if size else part[:, 0] for part, size in pairs])

    def names(self, facts: Facts) -> list[str]:
        """Each input's name, such as "age" or "island=Dream"."""
        features = facts["features"]
        vocabularies = facts.get("words") or [[]] * len(features)
        names = []
        for column, word in zip(self.columns, self.words, strict=True):
            words = vocabularies[column]
            # The one input of a column with two words is on for the last, which -1 picks.
            names.append(f"{features[column]}={words[word]}" if words else features[column])
        return names


@dataclass
class Scale:
    """From the user's units to the network's, and back."""

    centre: Array
    spread: Array
    description: str = ""

    @classmethod
    def unchanged(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width), "used as they are")

    @property
    def changes(self) -> bool:
        return bool((self.centre != 0).any() or (self.spread != 1).any())

    def of(self, values: Array) -> Array:
        return (values - self.centre) / self.spread

    def inverse(self, values: Array) -> Array:
        return values * self.spread + self.centre

    def blocks(self, x: Signal) -> Signal:
        if not self.changes:
            return x
        d = x.diagram
        with d.group("scaling", is_block=True):
            return (x - d.constant(self.centre, "centre")) / d.constant(self.spread, "spread")

    def inverse_blocks(self, y: Signal) -> Signal:
        if not self.changes:
            return y
        d = y.diagram
        with d.group("unscaling", is_block=True):
            return y * d.constant(self.spread, "spread") + d.constant(self.centre, "centre")


@dataclass
class Preparation:
    """The three steps, in order."""

    filling: Filling
    one_hot: OneHot
    scale: Scale

    def of(self, x: Array) -> Array:
        return self.scale.of(self.one_hot.of(self.filling.of(x)))

    def blocks(self, x: Signal) -> Signal:
        return self.scale.blocks(self.one_hot.blocks(self.filling.blocks(x)))
