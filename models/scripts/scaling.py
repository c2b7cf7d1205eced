"""From the user's units to the network's, and back."""

from dataclasses import dataclass

import numpy as np

from cbd import Array, DataError, Signal
from cbd.models.parts import coding_of


@dataclass
class Scale:
    centre: Array
    spread: Array
    words: str

    def of(self, values: Array) -> Array:
        return (values - self.centre) / self.spread

    def blocks(self, x: Signal) -> Signal:
        with x.diagram.group("scaling"):
            centre, spread = self.constants(x)
            return (x - centre) / spread

    def inverse_blocks(self, y: Signal) -> Signal:
        with y.diagram.group("unscaling"):
            centre, spread = self.constants(y)
            return y * spread + centre

    def constants(self, x: Signal) -> tuple[Signal, Signal]:
        return x.diagram.constant(self.centre, "centre"), x.diagram.constant(self.spread, "spread")


def unchanged(values: Array) -> Scale:
    return Scale(np.zeros(values.shape[1]), np.ones(values.shape[1]), "used as they are")


def standard(values: Array) -> Scale:
    """Patterns become -1/+1: standardising them would make the rarest pixel count the most."""
    coding, half = coding_of(values), np.full(values.shape[1], 0.5)
    if coding != "linear":
        return Scale(half, half, "changed to -1/+1") if coding == "binary" else unchanged(values)
    unit = activity(values)  # in these units no square overflows
    scaled = unit.of(values)
    spread = np.where(np.ptp(scaled, axis=0) > 0, scaled.std(0), 1)
    centre = unit.centre + unit.spread * scaled.mean(0)
    return Scale(centre, unit.spread * spread, "scaled to mean 0 and spread 1")


def for_clusters(values: Array) -> Scale:
    """Standardised, a column that seldom leaves one value would make clusters of its few others."""
    scale = standard(values)
    reach = np.ptp(values, axis=0)
    rare = (reach > 0) & ((values == np.median(values, axis=0)).mean(0) > 0.5)
    if coding_of(values) == "linear" and rare.any():
        scale.spread[rare] = reach[rare] / 2  # as for a pixel
        scale.words += ", or less in columns that mostly hold one value"
    return scale


def activity(values: Array) -> Scale:
    if values.min() >= 0 and values.max() <= 1:
        return unchanged(values)
    if abs(values).max() > 1e307:
        raise DataError("values beyond 1e307 cannot be scaled. Give them in a larger unit.")
    reach = np.ptp(values, axis=0)
    return Scale(values.min(0), np.where(reach > 0, reach, 1), "scaled to lie from 0 to 1")


SPECIAL = {"outstar": activity, "competitive": for_clusters, "som": for_clusters}
