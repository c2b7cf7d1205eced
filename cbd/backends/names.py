"""Identifiers for generated code."""

import re
from collections.abc import Iterable

from cbd.blocks import Delay, Math, Wire
from cbd.core.graph import Node


class Names:
    """Identifiers as close to the user's names as the language allows, each given out once."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.uses = dict.fromkeys(reserved, 1)

    def new(self, wish: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wish).strip("_")[-40:]
        stem = name = stem if stem[:1].isalpha() else "s" + stem
        while name in self.uses:
            self.uses[stem] += 1
            name = f"{stem}_{self.uses[stem]}"
        self.uses[name] = 1
        return name


def wishes(nodes: Iterable[Node]) -> dict[Node, str]:
    """What to call each block in code: the user's name for it, or what it does."""
    result = {}
    for node in nodes:
        result[node] = node.path if node.name else node.block.kind.lower()
        if not node.name and isinstance(node.block, Math):
            result[node] = node.block.function
    for node in result:
        source = node.inputs[0] if isinstance(node.block, Delay) else None
        while source and not source.name and isinstance(source.block, Wire):
            source = source.inputs[0]
        if node.name and source and source in result and not source.name:
            result[source] = f"new {node.path}"
        elif not node.name and source and source.name:
            result[node] = f"last {source.path}"
    return result
