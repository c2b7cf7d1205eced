"""Which elements of a diagram's signals depend on which, read from its wiring."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import AddAt, Constant, Elementwise, MatMul, Reduce, Shape, Take
from cbd.core.node import Node

Sets: TypeAlias = NDArray[Any]  # a frozenset of column numbers for each element of a signal
Pattern: TypeAlias = Sequence[frozenset[int]]  # the columns that each row of a matrix has
NONE: frozenset[int] = frozenset()


def filled(shape: Shape, columns: frozenset[int] = NONE) -> Sets:
    return np.full(shape, columns, dtype=object)


def laid_over(nodes: Iterable[Node], pattern: Pattern) -> dict[Node, Sets]:
    """The rows of a pattern, dealt out to the elements of some nodes."""
    rows = np.array([*pattern, None], dtype=object)
    found = {}
    first = 0
    for node in nodes:
        found[node] = rows[first : first + prod(node.shape)].reshape(node.shape)
        first += prod(node.shape)
    return found


def identity(size: int) -> Pattern:
    return [frozenset([i]) for i in range(size)]


def pattern_of(order: Iterable[Node], seeds: Mapping[Node, Sets], rows: Iterable[Node]) -> Pattern:
    """For each element of `rows`, the union of the seeds that it depends on."""
    found = dict(seeds)
    for node in order:
        if node not in found and any(source in found for source in node.inputs):
            given = [found[x] if x in found else filled(x.shape) for x in node.inputs]
            found[node] = np.broadcast_to(np.asarray(passed_on(node, given), object), node.shape)
    return [each for x in rows for each in (found[x] if x in found else filled(x.shape)).flat]


def passed_on(node: Node, x: Sequence[Sets]) -> Any:
    block = node.block
    known = [
        source.block.value if isinstance(source.block, Constant) else None for source in node.inputs
    ]
    if block.rearranges:
        return block.compute(*x)
    if isinstance(block, Elementwise) and not block.opaque:
        result: Any = filled(node.shape)
        for each in x:
            fits = len(each.shape) <= len(node.shape)  # a Guard's causes need not
            result = np.bitwise_or(result, each if fits else filled((), union(each)))
        return result
    if isinstance(block, Reduce):
        return unions_along(x[0], block.axis)
    if isinstance(block, Take) and known[1] is not None:
        return x[0].take(known[1].astype(int), block.axis, mode="wrap")
    if isinstance(block, AddAt) and known[1] is not None:
        result = x[0].copy()
        places: Any = (*[slice(None)] * block.axis, known[1].astype(int))
        np.bitwise_or.at(result, places, x[2])
        return result
    if isinstance(block, MatMul):
        return product(x[0], x[1], *known).reshape(node.shape)
    return filled(node.shape, NONE.union(*map(union, x)))


def product(a: Sets, b: Sets, known_a: Any = None, known_b: Any = None) -> Sets:
    """A constant matrix passes on only what its nonzero entries multiply."""
    if known_b is not None and known_a is None:
        return product(b.T, a.T, known_b.T).T
    a = a.reshape(-1, len(b))
    b = b.reshape(len(b), -1)
    result = filled((len(a), b.shape[1]))
    columns = [union(column) for column in b.T]
    for i, row in enumerate(a):
        if known_a is None:
            own = union(row)
            result[i] = [column | own if own else column for column in columns]
        else:
            used = np.flatnonzero(known_a.reshape(a.shape)[i])
            result[i] = columns if len(used) == len(b) else [union(column) for column in b[used].T]
    return result


def union(sets: Sets) -> frozenset[int]:
    return NONE.union(*set(sets.flat))


def unions_along(sets: Sets, axis: int) -> Sets:
    """All at once, since to add them one by one would copy the growing set each time."""
    return np.apply_along_axis(lambda line: filled((), union(line)), axis, sets)


def colouring(pattern: Pattern, columns: int) -> list[int]:
    """A colour for each column. Those of a colour share no row, so one product finds them all."""
    distinct = list(set(pattern))
    rows_of: list[list[int]] = [[] for _ in range(columns)]
    for row, members in enumerate(distinct):
        for column in members:
            rows_of[column].append(row)
    taken = [0] * len(distinct)  # for each row, a bit for each colour that it has
    colours = []
    for rows in rows_of:
        used = 0
        for row in rows:
            used |= taken[row]
        free = ~used & (used + 1)  # the lowest bit that is not set
        for row in rows:
            taken[row] |= free
        colours.append(free.bit_length() - 1)
    return colours
