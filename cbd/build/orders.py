"""Checking a user's own order of the blocks against a dependency graph."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

from cbd.core.errors import DiagramError, choices
from cbd.core.schedule import in_order
from cbd.lazy import nx

OwnOrder: TypeAlias = Iterable[str | Iterable[str]]  # names, of which some may be grouped


def flattened(order: OwnOrder) -> list[str]:
    if isinstance(order, str) or not isinstance(order, Iterable):
        raise DiagramError(f"an order is a list of the blocks' names, not {order!r}.")
    names: list[str] = []
    for entry in order:
        is_group = isinstance(entry, Iterable) and not isinstance(entry, str)
        for name in entry if is_group else [entry]:
            if not isinstance(name, str):
                raise DiagramError(f"an order holds the blocks' names, not {name!r}.")
            names.append(name)
    return names


def places_of(
    graph: "nx.DiGraph[str]", names: list[str], optional: Collection[str]
) -> dict[str, int]:
    """Where each name is in an order, which must hold each block once."""
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if name not in graph:
            raise DiagramError(f'the diagram has no block "{name}".{choices(name, graph)}')
        if name in places:
            raise DiagramError(f'"{name}" is in the order twice.', block=name)
        places[name] = place
    for name in graph:
        if name not in places and name not in optional:
            raise DiagramError(f'"{name}" is missing from the order.', block=name)
    return places


def require_sorted(
    graph: "nx.DiGraph[str]", names: list[str], optional: Collection[str], iteration: int
) -> None:
    """The blocks of a loop are solved together, so they wait, and are waited for, as one."""
    places = places_of(graph, names, optional)
    ready: dict[str, int] = {}  # the place from which each block's output is known
    awaited: dict[str, int] = {}  # and from which all that it waits for is
    looped: set[str] = set()
    for part in in_order(graph.pred):
        members = set(part)
        sources = [x for name in part for x in graph.predecessors(name) if x not in members]
        latest = max((ready[source] for source in sources), default=-1)
        own = [places[name] for name in part if name in places]
        awaited |= dict.fromkeys(part, latest)
        ready |= dict.fromkeys(part, max(own, default=latest))  # a port left out passes it on
        if len(part) > 1:
            looped |= members
    for place, name in enumerate(names):
        if awaited[name] > place:
            late = names[awaited[name]]
            subject = "its algebraic loop" if name in looped else "it"
            needed = f'the whole algebraic loop of "{late}"' if late in looped else f'"{late}"'
            raise DiagramError(
                f'"{name}" comes too early: in iteration {iteration}, {subject} needs {needed}, '
                "which comes later.",
                block=name,
            )
