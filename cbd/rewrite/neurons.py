"""Which neuron each element of each array belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbd import blocks
from cbd.core.node import Group, Node

Labels = NDArray[np.int64]  # a neuron's number for each element, or NOBODY
NOBODY = -1


class Neuron(NamedTuple):
    layer: Group
    name: str


def agreed(labels: Labels, axis: int) -> Labels:
    """The label that all elements along an axis share."""
    low = labels.min(axis)
    return np.where(low == labels.max(axis), low, NOBODY)


def find_neurons(order: Sequence[Node]) -> tuple[list[Neuron], dict[Node, Labels]]:
    """A row of a weight matrix is a neuron, or a column if the matrix multiplies from the right.

    What is computed from one neuron alone belongs to it, and so does what serves only it.
    """
    neurons: dict[Neuron, int] = {}
    labels: dict[Node, Labels] = {}
    products = [node for node in order if isinstance(node.block, blocks.MatMul)]
    on_left = {node.inputs[0] for node in products}
    on_right = {node.inputs[1] for node in products}
    for node in [*order, *order]:  # twice, since a state comes before the blocks that feed it
        is_matrix = isinstance(node.block, blocks.Given | blocks.State) and len(node.shape) == 2
        if is_matrix and (node.role == "weight" or node in on_left or node in on_right):
            axis = 1 if node in on_right and node not in on_left else 0
            own = [Neuron(node.group, f"neuron {i + 1}") for i in range(node.shape[axis])]
            numbers = np.array([neurons.setdefault(neuron, len(neurons)) for neuron in own])
            labels[node] = np.broadcast_to(np.expand_dims(numbers, 1 - axis), node.shape)
        elif node.shape and all(source in labels for source in node.inputs):
            labels[node] = inherited(node, [labels[source] for source in node.inputs])
        else:
            labels[node] = np.full(node.shape, NOBODY)
    label_by_readers(order, labels)
    return list(neurons), labels


def label_by_readers(order: Sequence[Node], labels: dict[Node, Labels]) -> None:
    """An array that belongs to nobody, such as the biases, goes with the array that reads it."""
    readers: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for source in node.inputs:
            readers[source].append(node)
    for node in reversed(order):
        if not node.shape or labels[node].max() != NOBODY:
            continue
        alike = [x for x in readers[node] if isinstance(x.block, blocks.Elementwise | blocks.State)]
        if isinstance(node.block, blocks.State):
            alike.append(node.inputs[0])
        for other in alike:
            if np.prod(other.shape) == np.prod(node.shape) and labels[other].max() != NOBODY:
                labels[node] = labels[other].reshape(node.shape)
                break


def inherited(node: Node, x: Sequence[Labels]) -> Labels:
    """The labels of a block's output, from those of its inputs."""
    block = node.block
    nobody = np.full(node.shape, NOBODY)
    if isinstance(block, blocks.Broadcast):
        return nobody
    if block.rearranges:
        return np.asarray(block.compute(*x))
    if isinstance(block, blocks.Reduce):
        return agreed(x[0], block.axis)
    if isinstance(block, blocks.MatMul):
        if node.role == "backward":  # it leads from one layer's neurons to another's
            return nobody
        rows = agreed(x[0], 1).reshape(-1, *[1] * (x[1].ndim - 1)) if x[0].ndim == 2 else nobody
        x = [agreed(x[1], 0) if x[1].ndim == 2 else nobody, rows]
    elif isinstance(block, blocks.AddAt):
        x = x[:1]
    elif not isinstance(block, blocks.Elementwise | blocks.State):
        return nobody
    for labels in x:
        if labels.max() != NOBODY:
            return np.broadcast_to(labels, node.shape)
    return nobody
