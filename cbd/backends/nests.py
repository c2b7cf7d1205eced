"""Arrays as functions of their indices, and the loop nests that run over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TypeAlias

from cbd.backends.layout import CACHE_LINE
from cbd.backends.printer import NEUTRAL, Address, Index, Printer, Value
from cbd.blocks import Shape
from cbd.core.node import Node

At: TypeAlias = tuple[Index, ...]
ZERO = Index()


@dataclass(eq=False)
class Tensor:
    """A signal during code generation. Calling it prints the code that yields one element."""

    shape: Shape
    element: Callable[[At], Value]
    address: Address | None = None  # if it lies in memory, in order
    flat: bool = False  # the last index may run on past its axis, through the whole array
    transposed: bool = False  # neighbours on the last axis are far apart in memory
    flipped: Tensor | None = None  # the matrix that it is the transpose of
    factors: tuple[Tensor, Tensor] | None = None  # that it is the product of, element by element
    # The Delays whose memory it reads, and whether each only at the element's own index.
    reads: Mapping[Node, bool] = field(default_factory=dict)

    def __call__(self, *at: Index) -> Value:
        return self.element(at)

    def broadcast(self, shape: Shape, at: At) -> Value:
        """Its element, when it is stretched to `shape`."""
        own = zip(self.shape[::-1], shape[::-1], at[::-1], strict=False)
        return self(*[i if size == full else ZERO for size, full, i in own][::-1])


def scalar(value: Value) -> Tensor:
    return Tensor((), lambda at: value, flat=True)


def offset(shape: Shape, at: At) -> Index:
    total = ZERO
    for size, i in zip(shape, at, strict=True):
        total = total.times(size).plus(i)
    return total


def spans(size: int, width: int) -> list[range]:
    """`range(size)` in pieces of `width`, then one narrower piece for what is left."""
    whole = size - size % width
    return [
        span for span in (range(0, whole, width), range(whole, size, size - whole or 1)) if span
    ]


def halves(span: range) -> list[range]:
    """A piece of 11 as pieces of 8, 2 and 1."""
    if span.step.bit_count() == 1:
        return [span]
    middle = span.start + 2 ** (span.step.bit_length() - 1)
    rest = range(middle, span.stop, span.stop - middle)
    return [range(span.start, middle, middle - span.start), *halves(rest)]


class Nests:
    """Prints loops, and hands out scratch memory."""

    def __init__(self, printer: Printer, scratch: Address, exact: bool = False) -> None:
        self.p = printer
        self.scratch = scratch
        self.used = 0
        self.exact = exact  # each element must get the very bits that a scalar would

    def allocate(self, shape: Shape) -> Address:
        address = self.scratch.plus(self.used)
        self.used += prod(shape) + -prod(shape) % CACHE_LINE
        return address

    def stored(self, shape: Shape, address: Address, reads: Mapping[Node, bool] = {}) -> Tensor:
        def element(at: At) -> Value:
            return self.p.load(address.plus(offset(shape, at)))

        return Tensor(shape, element, address, flat=True, reads=reads)

    def pieces(self, span: range, lanes: bool = True) -> Iterator[Index]:
        """Loop over a span. With `lanes`, each index stands for a whole piece, as a vector."""
        width = span.step if lanes else 1
        vector = Index(lanes=width, stride=int(width > 1))
        if len(span) == 1:
            yield vector.plus(span.start)
        else:
            with self.p.loop(span) as i:
                yield vector.plus(i)

    def along(self, size: int, lanes: bool = False) -> Iterator[Index]:
        for span in spans(size, self.p.lanes if lanes else 1):
            yield from self.pieces(span)

    def tiles(self, size: int, most: int = 8) -> Iterator[list[Index]]:
        """Loop over an axis a few positions at a time, which share loads and hide latency."""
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

        Its spare lanes would reach into the next row, whose load must then wait for the store.
        """
        for at in self.every(shape[:-1], lanes=False):
            for span in spans(shape[-1], self.p.lanes):
                for half in halves(span):
                    yield from ((*at, i) for i in self.pieces(half))

    def write(self, jobs: Sequence[tuple[Address, Tensor, bool]]) -> None:
        """Fill arrays of one shape in one loop, watching those so marked for NaN.

        At each index all are read before any is written, so they may be each other's inputs.
        """
        shape = jobs[0][1].shape
        flat = all(x.flat for _, x, _ in jobs)
        has_rows = not flat and len(shape) > 1 and shape[-1] > 1
        in_place = any(x.reads for _, x, _ in jobs)
        for at in self.row_by_row(shape) if has_rows and in_place else self.every(shape, flat=flat):
            values = [self.p.hold(x(*at)) for _, x, _ in jobs]
            for (address, _, watch), value in zip(jobs, values, strict=True):
                self.p.store(address.plus(offset(shape, at)), value)
                if watch:
                    self.p.watch(value)

    def copy(self, x: Tensor) -> Tensor:
        address = self.allocate(x.shape)
        self.write([(address, x, False)])
        return self.stored(x.shape, address)

    def keep(self, x: Tensor) -> Tensor:
        """`x`, computed now and not again."""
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
        """Reduce `count` sequences at once. A term given as a pair is a product to add.

        The terms have `lanes` lanes of their own; with None, the lanes run along the sequence.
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
