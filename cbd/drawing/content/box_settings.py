"""The numbers below a box, such as `k = 7`, say how its block was called.

A run or a slider may since have changed what the block made from them. Then they would be false.
"""

import numpy as np

from cbd.blocks import Given
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.drawing.content.groups import lineage
from cbd.drawing.content.values import Values


def update_box_settings(graph: Diagram, values: Values) -> None:
    """Give each box the numbers that the run used, and drop those that are not known."""
    for node in graph.nodes:
        if not node.group.outermost_block:
            continue
        boxes = [group for group in lineage(node.group) if group.settings]
        for box in boxes:
            if isinstance(node.block, Given) and node.name:
                follow_constant(box, node, values)
            elif node.number in values.initials:  # the run gave this state its initial value
                drop(box, ["initial"])


def follow_constant(box: Group, node: Node, values: Values) -> None:
    """A named constant in a box holds the setting with its name or, failing that, its value."""
    assert isinstance(node.block, Given)
    own = node.block.value
    held = [name for name in box.settings if name == node.name]
    held = held or [name for name, x in box.settings.items() if np.array_equal(x, own)]
    actual = own if values.trace is None else values.setting(node)
    if actual is None:
        drop(box, held)
    elif not np.array_equal(actual, own):
        drop(box, held)
        box.settings[node.path.removeprefix(box.prefix)] = actual.tolist()
    else:  # the constant itself may have been replaced, as `--set` does
        drop(box, [name for name in held if not np.array_equal(box.settings[name], own)])


def drop(box: Group, names: list[str]) -> None:
    box.settings = {name: x for name, x in box.settings.items() if name not in names}
