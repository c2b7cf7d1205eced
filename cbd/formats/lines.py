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
    return block.split("\n")


class Lines(Sequence[str]):
    """Like a list of lines, which for short ones would take four times the memory."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = list(blocks)
        self.characters = sum(map(len, self._blocks))
        self._starts = [0, *accumulate(block.count("\n") for block in self._blocks)]
        self._starts[-1] += 1  # the last line has no break
        self._picked: Any = range(self._starts[-1])  # those of the blocks' lines that it has

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Lines":
        return lines if isinstance(lines, cls) else cls(blocks_of("\n".join(lines)))

    def __len__(self) -> int:
        return len(self._picked)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.batches())

    def __getitem__(self, index: Any) -> Any:
        """A line. Or some lines, in their order: by a slice, a mask or a list of places."""
        if isinstance(index, int):
            line = self._picked[index]
            block = bisect_right(self._starts, line) - 1
            return _split(self._blocks[block])[line - self._starts[block]]
        some = copy(self)
        picked = self._picked
        if isinstance(picked, range) and not isinstance(index, slice):
            picked = np.arange(picked.start, picked.stop)
        some._picked = picked[index]
        return some

    def batches(self, having: str = "") -> Iterator[list[str]]:
        """The lines, a block at a time. Blocks that lack the text `having` are passed over."""
        for block, (start, end) in zip(self._blocks, pairwise(self._starts), strict=True):
            picked = self._picked[bisect_left(self._picked, start) : bisect_left(self._picked, end)]
            if not len(picked) or having not in block:
                continue
            lines = _split(block)
            if len(picked) == end - start:
                yield lines[: len(picked)]
            else:
                yield [lines[line - start] for line in picked]

    def have(self, text: str) -> bool:
        """Whether some line holds it."""
        return any(text in "\n".join(lines) for lines in self.batches(text))
