"""What a page shows of a network that learns: its epochs, and the plane of its two inputs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.preparation import Request
from cbd.blocks import Array, Delay, Given
from cbd.build.diagram import Diagram
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.drawing.page.live import Feed, LiveRun, Model, step_clock, with_parameters
from cbd.drawing.page.signals import SignalTable
from cbd.drawing.page.steppers import CannotRun
from cbd.drawing.symbols.marks import printable
from cbd.run.setup import find

SIDE = 60  # the cells along each side of the plane, at which the recall diagram is run
MARGIN = 0.2  # around the samples, as a fraction of their range
MOST_SAMPLES = 1000  # that are drawn


class Lesson(NamedTuple):
    """How to show a training diagram as it learns.

    Parameters
    ----------
    epoch
        The steps in one pass over the data.
    samples, labels
        Rows of two numbers to draw in a plane, and the number of each one's class.
    recall, answer
        A diagram with one input of two numbers, and its output that colours the plane. Each of
        its named constants follows the training diagram's signal of the same name.
    points, edges
        A signal with rows of two numbers to draw there too, and the pairs of rows to join.
    axes, classes
        Names. With no classes, the answer and the labels are shown as shades.
    centre, spread
        If the samples were scaled, the axes are marked with `centre + spread * sample`.
    columns
        By signal, a name for each of its numbers, and any words that its values 0, 1, 2 stand for.
    note
        A sentence for the foot of the panel.
    """

    epoch: int = 1
    samples: ArrayLike | None = None
    labels: ArrayLike | None = None
    recall: Diagram | None = None
    answer: str = "winner"
    points: str | None = None
    edges: Sequence[tuple[int, int]] = ()
    axes: Sequence[str] = ("", "")
    classes: Sequence[str] = ()
    centre: ArrayLike = 0
    spread: ArrayLike = 1
    columns: Mapping[str, Sequence[tuple[str, Sequence[str]]]] = {}
    note: str = ""


def plane_json(table: SignalTable, lesson: Lesson) -> dict[str, Any] | None:
    """What static/plane.js needs, or None if the lesson has no plane."""
    if lesson.samples is None:
        return None
    samples = as_array(lesson.samples, "a lesson's samples")
    if samples.shape[1:] != (2,) or not (samples.size and np.isfinite(samples).all()):
        raise DiagramError("a lesson's samples must be rows of two finite numbers.")
    labels = None if lesson.labels is None else as_array(lesson.labels, "a lesson's labels")
    if labels is not None and (labels.shape != (len(samples),) or not np.isfinite(labels).all()):
        raise DiagramError("a lesson needs one finite label for each of its samples.")
    margin = MARGIN * np.where(np.ptp(samples, axis=0) > 0, np.ptp(samples, axis=0), 1)
    low = samples.min(axis=0) - margin
    high = samples.max(axis=0) + margin
    some = np.random.default_rng(0).permutation(len(samples))[:MOST_SAMPLES]
    plane = {
        "low": low.tolist(),
        "high": high.tolist(),
        "ends": (np.array([low, high]) * lesson.spread + lesson.centre).T.tolist(),  # of each axis
        "samples": samples[some].tolist(),
        "sampleCount": len(samples),
        "labels": None if labels is None else labels[some].tolist(),
        "axes": [printable(str(name)) for name in lesson.axes],
        "classes": [printable(str(name)) for name in lesson.classes],
        "edges": np.asarray(lesson.edges, dtype=int).tolist(),
        "points": None,
        "sample": None,
        "regions": None,
    }
    if lesson.points:
        points = find(table.diagram, lesson.points)
        if points.shape[1:] != (2,):
            raise DiagramError(f"a lesson's points are rows of two numbers, unlike {points}.")
        plane["points"] = table.signal(lesson.points, [updated(points)])
    inputs = list(table.diagram.inputs.values())
    if inputs and inputs[0].shape == (2,):
        plane["sample"] = table.signal(inputs[0].path, inputs[:1])
    if lesson.recall and table.live:
        with suppress(CannotRun):  # then the plane has its samples alone
            plane["regions"] = regions(table.live, lesson.recall, lesson.answer, grid(low, high))
    return plane


def updated(node: Node) -> Node:
    """For a Delay, its value after the step. Otherwise the last step's learning would not show."""
    return node.inputs[0] if isinstance(node.block, Delay) else node


def grid(low: Array, high: Array) -> Array:
    """The middle of each cell of the plane, row by row from the top."""
    fractions = (np.arange(SIDE) + 0.5) / SIDE
    across, up = np.meshgrid(fractions, fractions[::-1])
    return np.asarray(low + np.column_stack([across.ravel(), up.ravel()]) * (high - low))


def regions(live: LiveRun, recall: Diagram, answer: str, cells: Array) -> dict[str, int]:
    """Add a model that runs the recall diagram at each cell, with the weights of one step."""
    if [node.shape for node in recall.inputs.values()] != [(2,)]:
        raise DiagramError(f'"{recall.name}" must have one input, of two numbers.')
    model = Model(with_parameters(recall, {}), is_drawn=False)
    model.parent = 0
    model.clock = step_clock(len(cells))
    model.build(Request())
    model.feeds = dict.fromkeys(recall.inputs, Feed(live.store.add(cells), 2))
    learned = live.top.diagram.names
    for name, node in model.diagram.names.items():
        if not isinstance(node.block, Given):
            continue
        if name in learned and learned[name].shape == node.shape:
            offset = live.top.offset(updated(learned[name]))
            model.links.append((offset, live.position(node.block), prod(node.shape)))
        elif node.role == "weight":  # the plane would show a network that never learns it
            problem = f'the training diagram has no signal "{name}" of shape {node.shape}.'
            raise DiagramError(problem, remedy="Give the weight one name in both diagrams.")
    if not model.links:
        problem = f'no constant of "{recall.name}" is named after a signal of the training diagram.'
        raise DiagramError(problem, remedy="Give each weight one name in both diagrams.")
    live.models.append(model)
    offset = model.offset(find(model.diagram, answer))
    return {"model": len(live.models) - 1, "offset": offset, "side": SIDE}
