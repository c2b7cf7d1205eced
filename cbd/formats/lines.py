"""The lines of a text, cut out only as they are needed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

BLOCK = 2**17  # characters, which stay in the processor's cache while they are parsed


def blocks_of(text: str) -> Iterator[str]:
    """Cut a text after line breaks. The last block is whatever follows the last cut."""
    start = 0
    while end := text.find("\n", start + BLOCK) + 1:
        yield text[start:end]
        start = end
    yield text[start:]


@lru_cache(maxsize=1)
def _split(block: str) -> list[str]:
    """A block's lines. The last answer is kept, since neighbouring lines are often asked for."""
    return block.split("\n")


class Lines(Sequence[str]):
    """A sequence of lines that is stored as large blocks of text.

    A list of short strings would take four times the memory. A slice shares the blocks.
    """

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = list(blocks)
        self.characters = sum(map(len, self._blocks))
        # The index of each block's first line, and then the number of lines.
        self._starts = [0, *accumulate(block.count("\n") for block in self._blocks)]
        self._starts[-1] += 1  # the last line has no break
        self._picked: Any = range(self._starts[-1])  # the indices of the lines in this slice

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Lines":
        return lines if isinstance(lines, cls) else cls(blocks_of("\n".join(lines)))

    def __len__(self) -> int:
        return len(self._picked)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.batches())

    def __getitem__(self, index: Any) -> Any:
        """One line, or the lines that a slice, a mask or a rising list of indices picks."""
        if isinstance(index, int):
            line = self._picked[index]
            block = bisect_right(self._starts, line) - 1
            return _split(self._blocks[block])[line - self._starts[block]]
        part = copy(self)
        picked = self._picked
        if isinstance(picked, range) and not isinstance(index, slice):
            picked = np.arange(picked.start, picked.stop)
        part._picked = picked[index]
        return part

    def batches(self, having: str = "") -> Iterator[list[str]]:
        """The lines, a block at a time. Blocks that lack the text `having` are passed over."""
        for block, (start, end) in zip(self._blocks, pairwise(self._starts), strict=True):
            first = bisect_left(self._picked, start)
            last = bisect_left(self._picked, end)
            picked = self._picked[first:last]
            if not len(picked) or having not in block:
                continue
            lines = _split(block)
            if len(picked) == end - start:
                yield lines[: len(picked)]
            else:
                yield [lines[line - start] for line in picked]

    def have(self, text: str) -> bool:
        """Whether some line contains this text."""
        return any(text in "\n".join(lines) for lines in self.batches(text))

    def first_longer_than(self, length: int) -> int | None:
        """The number, from 1, of the first line that is longer than this."""
        if all(len(block) <= length for block in self._blocks):
            return None
        return next((number for number, line in enumerate(self, 1) if len(line) > length), None)
