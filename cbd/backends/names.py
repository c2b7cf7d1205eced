"""Identifiers for generated code."""

import re
from collections.abc import Iterable

from cbd.blocks import Delay, Math, Wire
from cbd.core.node import Node

LONGEST = 40  # characters


class Names:
    """Identifiers as close to the user's names as the language allows, each given out once."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.uses = dict.fromkeys(reserved, 1)

    def new(self, preferred: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", preferred[-LONGEST:]).strip("_")
        if not stem[:1].isalpha():
            stem = "s" + stem
        name = stem
        while name in self.uses:
            self.uses[stem] += 1
            name = f"{stem}_{self.uses[stem]}"
        self.uses[name] = 1
        return name


def preferred_names(nodes: Iterable[Node]) -> dict[Node, str]:
    """What to call each block in code: the user's name for it, or what it does."""
    names = {node: own_name(node) for node in nodes}
    for node in names:  # a Delay and its input are named after each other, if only one has a name
        if not isinstance(node.block, Delay):
            continue
        source = node.inputs[0]
        while not source.name and isinstance(source.block, Wire):
            source = source.inputs[0]
        if node.name and not source.name and source in names:
            names[source] = f"new {node.path}"
        elif source.name and not node.name:
            names[node] = f"last {source.path}"
    return names


def own_name(node: Node) -> str:
    """The user's name for it, or for the library block whose output it is, or else its kind."""
    if node.name:
        return node.path
    block = node.group.outermost_block
    if block and node in block.outputs.values():
        return block.path
    return node.block.function if isinstance(node.block, Math) else node.block.kind.lower()
