"""The names that users know signals and states by. A library block counts as one block."""

from cbd.build.hierarchy import NestedGraph
from cbd.build.signals import Signal
from cbd.core.node import Group, Node


def library_blocks(graph: NestedGraph) -> list[Group]:
    """Those that the user placed, and not the ones that they are made of."""
    return [group for group in graph.groups.values() if group.outermost_block is group]


def outputs_of(block: Group) -> dict[str, Node]:
    """A lone output has its block's name. Several are "block.port"."""
    if len(block.outputs) == 1:
        return dict.fromkeys([block.path], *block.outputs.values())
    return {f"{block.path}.{port}": node for port, node in block.outputs.items()}


def signal_name(node: Node) -> str:
    """A node's path or, if it has no name, that of the library block whose output it is."""
    block = node.group.outermost_block
    outputs = outputs_of(block) if block and not node.name else {}
    return first_names(outputs).get(node, node.path)


def name_in_trace(signal: Signal) -> str:
    """The name of the output that a signal is or, failing that, its own."""
    return first_names(signal.diagram.outputs).get(signal.node) or signal_name(signal.node)


def user_signals(graph: NestedGraph) -> dict[str, Node]:
    """The output of every block that the user placed, in the order of placing."""
    signals = {node.path: node for node in graph.nodes if not node.group.outermost_block}
    for block in library_blocks(graph):
        signals |= outputs_of(block)
    return dict(sorted(signals.items(), key=lambda item: item[1].number))


def aliases(graph: NestedGraph) -> dict[str, Node]:
    """The primitive behind each library block's output: the Integrator of an `integral`, say."""
    found = {}
    for block in library_blocks(graph):
        for name, output in outputs_of(block).items():
            node = graph.driver_of(output)
            if node.group.outermost_block is block:
                found[name] = node
    return found


def state_names(graph: NestedGraph) -> dict[str, Node]:
    """Every name for each state. The one that a trace lists comes first.

    The Integrator of `d.add("v", cbd.integral)` is "v/x", and also "v". One that has no name of
    its own is listed under its block's.
    """
    states = {node.path: node for node in graph.nodes if not node.block.feedthrough}
    borrowed = {name: node for name, node in aliases(graph).items() if not node.block.feedthrough}
    unnamed = {name: node for name, node in borrowed.items() if not node.name}
    return dict(sorted((unnamed | states | borrowed).items(), key=lambda item: item[1].number))


def first_names(names: dict[str, Node]) -> dict[Node, str]:
    """For each node, the first of its names."""
    firsts: dict[Node, str] = {}
    for name, node in names.items():
        firsts.setdefault(node, name)
    return firsts
