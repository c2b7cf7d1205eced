"""Regenerate the pictures in docs/pictures: python docs/make_pictures.py"""

from pathlib import Path

import cbd
from cbd.models import kunzle

PICTURES = Path(__file__).parent / "pictures"


def picture(name: str, diagram: cbd.Diagram, inputs: dict[str, cbd.Array]) -> cbd.Trace:
    trace = cbd.simulate(diagram, inputs=inputs, record=True)
    cbd.draw(diagram, PICTURES / f"{name}.svg", values=trace)
    return trace


if __name__ == "__main__":
    patterns = kunzle.pixel_inputs("x", kunzle.P1) | kunzle.pixel_inputs("y", kunzle.P2)
    weights = kunzle.weights_of(picture("kunzle_training", kunzle.training(), patterns), 4)
    picture("kunzle_recall", kunzle.recall(weights), kunzle.pixel_inputs("I", kunzle.PROBE))
