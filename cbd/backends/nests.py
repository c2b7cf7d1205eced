"""Arrays as functions of their indices, and the loop nests that run over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple, TypeAlias

from cbd.backends.layout import CACHE_LINE, rounded_up
from cbd.backends.printer import NEUTRAL, Address, Index, Printer, Value
from cbd.blocks import Shape
from cbd.core.node import Node

At: TypeAlias = tuple[Index, ...]  # an element's place: an index for each axis
ZERO = Index()


@dataclass(eq=False)
class Tensor:
    """A signal during code generation. Calling it prints the code that yields one element.

    For example, the Tensor of `a + b` prints a load from each and an addition. No loop is printed
    until its elements are stored, so that one loop can do the work of many blocks.
    """

    shape: Shape
    element: Callable[[At], Value]
    address: Address | None = None  # where it is, if it lies in memory row after row

    # The Delays whose memory it reads. True means that each element reads only its own position
    # there, so that the Delay can be overwritten in the same loop.
    reads: Mapping[Node, bool] = field(default_factory=dict)

    # These only help to choose a quicker loop.
    flat: bool = False  # the last index may run on past its axis, through the whole array
    strided: bool = False  # neighbours on the last axis are far apart in memory
    transpose_of: Tensor | None = None
    factors: tuple[Tensor, Tensor] | None = None  # if it is their product, element by element

    def __call__(self, *at: Index) -> Value:
        return self.element(at)

    def broadcast(self, shape: Shape, at: At) -> Value:
        """Its element, when it is stretched to `shape`."""
        first = len(shape) - len(self.shape)  # shapes are lined up at their ends
        axes = zip(self.shape, shape[first:], at[first:], strict=True)
        return self(*[i if size == full else ZERO for size, full, i in axes])


class Assignment(NamedTuple):
    """An array to be stored."""

    address: Address
    value: Tensor
    watch: bool  # whether a NaN or an infinity in it stops the run


def scalar(value: Value) -> Tensor:
    return Tensor((), lambda at: value, flat=True)


def offset(shape: Shape, at: At) -> Index:
    """How far an element is from the start of an array that is stored row after row."""
    total = ZERO
    for size, i in zip(shape, at, strict=True):
        total = total.times(size).plus(i)
    return total


def spans(size: int, width: int) -> list[range]:
    """`range(size)` in pieces of `width`, then one narrower piece for what is left.

    Each range's step is the width of its pieces: 19 by 8 is range(0, 16, 8), range(16, 19, 3).
    """
    left_over = size % width
    whole = size - left_over
    ranges = []
    if whole:
        ranges.append(range(0, whole, width))
    if left_over:
        ranges.append(range(whole, size, left_over))
    return ranges


def powers_of_two(span: range) -> list[range]:
    """Split a piece into widths that are powers of two: one of 11 into 8, 2 and 1."""
    if span.step.bit_count() == 1:
        return [span]
    middle = span.start + 2 ** (span.step.bit_length() - 1)
    rest = range(middle, span.stop, span.stop - middle)
    return [range(span.start, middle, middle - span.start), *powers_of_two(rest)]


class Nests:
    """Prints loops, and hands out scratch memory.

    Its generators print a loop around whatever the caller prints. So `for i in n.along(100):` goes
    round only once or twice in Python, and a hundred times in the printed code.
    """

    def __init__(self, printer: Printer, scratch: Address, exact: bool = False) -> None:
        self.p = printer
        self.scratch = scratch
        self.used = 0
        self.exact = exact  # each element must get the very bits that a scalar would

    def allocate(self, shape: Shape) -> Address:
        address = self.scratch.plus(self.used)
        self.used += rounded_up(prod(shape), CACHE_LINE)
        return address

    def stored(self, shape: Shape, address: Address, reads: Mapping[Node, bool] = {}) -> Tensor:
        """The array that lies at this address."""

        def element(at: At) -> Value:
            return self.p.load(address.plus(offset(shape, at)))

        return Tensor(shape, element, address, flat=True, reads=reads)

    def pieces(self, span: range, lanes: bool = True) -> Iterator[Index]:
        """Loop over a span. With `lanes`, each index stands for a whole piece, as a vector."""
        width = span.step if lanes else 1
        vector = Index(lanes=width, stride=1) if width > 1 else ZERO
        if len(span) == 1:
            yield vector.plus(span.start)
        else:
            with self.p.loop(span) as i:
                yield vector.plus(i)

    def along(self, size: int, lanes: bool = False) -> Iterator[Index]:
        """Loop over one axis, an element at a time or, with `lanes`, a vector at a time."""
        for span in spans(size, self.p.lanes if lanes else 1):
            yield from self.pieces(span)

    def tiles(self, size: int, most: int = 8) -> Iterator[list[Index]]:
        """Loop over an axis a few positions at a time, so that they can share their loads."""
        for span in spans(size, min(most, self.p.rows)):
            for first in self.pieces(span, lanes=False):
                yield [first.plus(row) for row in range(span.step)]

    def every(self, shape: Shape, lanes: bool = True, flat: bool = False) -> Iterator[At]:
        """Loop over all of `shape`, with SIMD lanes on the last axis that is longer than 1."""
        if flat and shape:
            shape = (*[1] * (len(shape) - 1), prod(shape))
        if not shape:
            yield ()
            return
        for i in self.along(shape[0], lanes and prod(shape[1:]) == 1):
            for rest in self.every(shape[1:], lanes):
                yield (i, *rest)

    def row_by_row(self, shape: Shape) -> Iterator[At]:
        """Like `every`, but with no vector that is only partly used.

        Such a vector's spare lanes reach into the next row, and so a load from that row would
        have to wait until the store has finished.
        """
        for at in self.every(shape[:-1], lanes=False):
            for span in spans(shape[-1], self.p.lanes):
                for part in powers_of_two(span):
                    yield from ((*at, i) for i in self.pieces(part))

    def write(self, assignments: Sequence[tuple[Address, Tensor, bool]]) -> None:
        """Carry out Assignments of one shape, in one loop.

        At each index all are read before any is written, so they may be each other's inputs.
        """
        tensors = [x for _, x, _ in assignments]
        shape = tensors[0].shape
        flat = all(x.flat for x in tensors)
        has_rows = not flat and len(shape) > 1 and shape[-1] > 1
        in_place = any(x.reads for x in tensors)
        places = self.row_by_row(shape) if has_rows and in_place else self.every(shape, flat=flat)
        for at in places:
            values = [self.p.hold(x(*at)) for x in tensors]
            for (address, _, watch), value in zip(assignments, values, strict=True):
                self.p.store(address.plus(offset(shape, at)), value)
                if watch:
                    self.p.watch(value)

    def copy(self, x: Tensor) -> Tensor:
        """Compute `x` into new memory."""
        address = self.allocate(x.shape)
        self.write([(address, x, False)])
        return self.stored(x.shape, address)

    def keep(self, x: Tensor) -> Tensor:
        """Compute `x` now, unless it is in memory already."""
        if not x.shape:
            return scalar(self.p.hold(x()))
        return x if x.address else self.copy(x)

    def combine(self, name: str, a: Value, b: Value) -> Value:
        """An operation of two numbers. Unlike C's, this minimum and maximum pass a NaN on."""
        if name not in ("minimum", "maximum"):
            return self.p.op(name, a, b)
        better = self.p.op("<" if name == "minimum" else ">", a, b)
        return self.p.op("select", self.p.op("or", better, self.p.op("!=", a, a)), a, b)

    def fold(
        self,
        name: str,
        size: int,
        term: Callable[[Index], Sequence[Value | tuple[Value, Value]]],
        count: int = 1,
        lanes: int | None = None,
    ) -> list[Value]:
        """Reduce `count` sequences of `size` terms in one loop, by "+", "minimum" or "maximum".

        `term(k)` gives the kth term of each. A pair stands for a product, to be multiplied and
        added in one instruction. If each term is a vector already, `lanes` is its width.
        Otherwise the loop takes a vector of terms at a time, and joins its lanes at the end.
        """
        p = self.p
        pieces = spans(size, 1 if lanes else p.lanes)
        width = lanes or pieces[0].step
        totals = [p.variable(p.number(NEUTRAL[name]), width) for _ in range(count)]
        for span in pieces:
            for k in self.pieces(span):
                for total, x in zip(totals, term(k), strict=True):
                    if span is not pieces[0]:  # what is left over, in the first few lanes
                        x = x if isinstance(x, Value) else p.op("*", *x)
                        x = p.widened(x, span.step, width, NEUTRAL[name])
                    if isinstance(x, Value):
                        p.set(total, self.combine(name, p.get(total), x))
                    else:
                        p.set(total, p.op("fma", *x, p.get(total)))
        return [p.get(total) if lanes else p.across(name, p.get(total)) for total in totals]
