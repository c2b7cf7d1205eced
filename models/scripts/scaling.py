"""Choosing, from the training rows, how gaps are filled and how values are scaled."""

import numpy as np
from numpy.typing import NDArray

from cbd import Array, DataError
from cbd.formats.vocabularies import NO_WORD
from cbd.models.parts import coding_of
from cbd.models.saving.preparation import Facts, Filling, OneHot, Preparation, Scale


def usual_values(x: Array, vocabularies: list[list[str]]) -> Array:
    """What fills a gap: the column's median or, among words, none of them."""
    gappy = np.isnan(x).any(0)
    usual = np.median(x, axis=0)
    usual[gappy] = np.nanmedian(without_empty_columns(x[:, gappy]), axis=0)
    usual[[bool(vocabulary) for vocabulary in vocabularies]] = NO_WORD
    return np.asarray(usual)


def without_empty_columns(x: Array) -> Array:
    """A column's few values may all be among the held-out rows. It then counts as constant."""
    empty = np.isnan(x).all(0)
    return np.where(empty, 0, x) if empty.any() else x


def preparation(x: Array, facts: Facts, network: str, scaled: bool) -> Preparation:
    """The steps from a table's rows to the network's inputs, chosen to suit the rows `x`."""
    filling = Filling(usual_values(x, facts["words"]) if facts["gaps"] == "filled" else None)
    one_hot = OneHot.from_facts(facts)
    values = without_empty_columns(one_hot.of(filling.of(x)))
    if not scaled:
        return Preparation(filling, one_hot, Scale.unchanged(values.shape[1]))
    if network == "outstar":
        return Preparation(filling, one_hot, activity(values))

    measure = for_clusters if facts["task"] == "clustering" else standard
    is_word = np.array([bool(facts["words"][column]) for column in one_hot.columns])
    if not is_word.any():
        return Preparation(filling, one_hot, measure(values))
    scale = for_words(values, shared=one_hot.words < 0)
    if not is_word.all():
        numbers = measure(values[:, ~is_word])
        scale.centre[~is_word] = numbers.centre
        scale.spread[~is_word] = numbers.spread
        scale.description = f"{numbers.description}, and the coded words are centred"
    return Preparation(filling, one_hot, scale)


def for_words(values: Array, shared: NDArray[np.bool_]) -> Scale:
    """Standardising would make the rarest word count the most, so words are only centred.

    Two words that have a `shared` input lie 2 apart, as a pixel's -1 and +1 do.
    """
    return Scale(np.nanmean(values, axis=0), np.where(shared, 0.5, 1), "centred")


def pattern_coding(values: Array) -> str:
    """Whether the values, apart from gaps, are "bipolar", "binary" or "linear"."""
    gaps = np.isnan(values)
    return coding_of(values[~gaps] if gaps.any() else values)


def standard(values: Array) -> Scale:
    """The scale that gives each column mean 0 and spread 1.

    Patterns become -1/+1 instead: standardising would make the rarest pixel count the most.
    """
    coding = pattern_coding(values)
    width = values.shape[1]
    if coding == "bipolar":
        return Scale.unchanged(width)
    if coding == "binary":
        return Scale(np.full(width, 0.5), np.full(width, 0.5), "changed to -1/+1")
    unit = activity(values)  # in these units no square overflows
    scaled = unit.of(values)
    centre = unit.inverse(np.nanmean(scaled, axis=0))
    spread = np.where(range_of(scaled) > 0, np.nanstd(scaled, axis=0), 1)
    return Scale(centre, unit.spread * spread, "scaled to mean 0 and spread 1")


def for_clusters(values: Array) -> Scale:
    """As `standard`, but a column that mostly holds one value is scaled by its range.

    Its spread is tiny, so its few other values would be scaled up into clusters of their own.
    """
    scale = standard(values)
    ranges = range_of(values)
    at_median = (values == np.nanmedian(values, axis=0)).sum(0)
    rare = (ranges > 0) & (2 * at_median > np.isfinite(values).sum(0))
    if pattern_coding(values) == "linear" and rare.any():
        scale.spread[rare] = ranges[rare] / 2  # as for a pixel
        scale.description += ", or less in columns that mostly hold one value"
    return scale


def activity(values: Array) -> Scale:
    """The scale that brings each column between 0 and 1."""
    low = np.nanmin(values, axis=0)
    high = np.nanmax(values, axis=0)
    if low.min() >= 0 and high.max() <= 1:
        return Scale.unchanged(len(low))
    if max(-low.min(), high.max()) > 1e307:
        raise DataError("values beyond 1e307 cannot be scaled. Give them in a larger unit.")
    return Scale(low, np.where(high > low, high - low, 1), "scaled to lie from 0 to 1")


def range_of(values: Array) -> Array:
    return np.asarray(np.nanmax(values, axis=0) - np.nanmin(values, axis=0))
