"""Pickling a graph. Wires go in as numbers, or a long chain of blocks would overflow the stack."""

import copyreg
import sys
from dataclasses import fields
from typing import Any

from cbd.blocks import Function
from cbd.build.hierarchy import NestedGraph
from cbd.core.node import Group, Node


def without_wires(item: Node | Group) -> tuple[Any, ...]:
    """How to make a node or a group again. The graph that holds it then restores its wires."""
    values = {field.name: getattr(item, field.name) for field in fields(item)}
    values |= {"inputs": []} if isinstance(item, Node) else {"inputs": {}, "outputs": {}}
    return type(item), tuple(values.values())


def by_decorated_name(block: Function) -> tuple[Any, ...]:
    """A function is pickled by its name, which `@cbd.function` gives to the block instead."""
    function = block.function
    module = sys.modules.get(getattr(function, "__module__", ""))
    decorated = getattr(module, block.symbol, None)
    if getattr(decorated, "function", None) is function:
        return undecorated, (decorated, block.count, block.size)
    return Function, (function, block.count, block.size)


def undecorated(decorated: Any, *settings: Any) -> Function:
    return Function(decorated.function, *settings)


copyreg.pickle(Function, by_decorated_name)
copyreg.pickle(Node, without_wires)
copyreg.pickle(Group, without_wires)


def packed(graph: NestedGraph) -> dict[str, Any]:
    return {
        # Groups go first, each after its parent, so that a deep nest does not recurse either.
        "groups": list(graph.groups.values()),
        "ports": [(group, group.inputs, group.outputs) for group in graph.groups.values()],
        "wires": [[source and source.number for source in node.inputs] for node in graph.nodes],
        "attributes": vars(graph) | {"derived": {}},
    }


def unpack(graph: NestedGraph, state: dict[str, Any]) -> None:
    vars(graph).update(state["attributes"])
    nodes = graph.nodes
    for node, numbers in zip(nodes, state["wires"], strict=True):
        node.inputs = [None if number is None else nodes[number] for number in numbers]
    for group, inputs, outputs in state["ports"]:
        group.inputs = inputs
        group.outputs = outputs
