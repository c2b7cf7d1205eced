"""Writing names inside the tiles of a map, as large as they fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text

from cbd.drawing.fonts import as_typed

LINE = 1.25  # the height of a line, in units of the font's size
LARGEST = 11  # points
FILLED = 0.88  # of a tile's side


@dataclass
class Block:
    text: str
    side: float  # of the square that holds it, in units of the font's size


def block_of(names: Sequence[str]) -> Block:
    """The names in lines, with as many on a line as make the smallest square."""
    blocks = []
    for across in range(1, ceil(len(names) ** 0.5) + 1):
        lines = [" · ".join(names[i : i + across]) for i in range(0, len(names), across)]
        side = max(LINE * len(lines), *map(width_of, lines))
        blocks.append(Block("\n".join(lines), side))
    return min(blocks, key=lambda block: block.side)


def width_of(line: str) -> float:
    """A generous estimate, in units of the font's size. To measure every line would be slow."""
    return sum(map(letter_width, line))


def letter_width(letter: str) -> float:
    if letter in " ·.,'ijlI":
        return 0.32
    if letter in "mwMW" or ord(letter) >= 0x2E80:  # where the scripts of East Asia begin
        return 1
    return 0.74 if letter.isupper() else 0.64


class TileText(Text):
    """Text that takes its size from a tile's, which is known only when the figure is drawn."""

    def __init__(self, x: float, y: float, block: Block, **style: Any) -> None:
        style |= as_typed(block.text)
        super().__init__(x, y, block.text, ha="center", va="center", **style)
        self.side = block.side
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        start, end = self.get_transform().transform([(0, 0), (1, 0)])
        tile = abs(end[0] - start[0]) / renderer.points_to_pixels(1)
        self.set_fontsize(min(LARGEST, FILLED * float(tile) / self.side))
        super().draw(renderer)


def write(ax: Axes, x: float, y: float, block: Block, ink: str) -> None:
    ax.add_artist(TileText(x, y, block, color=ink, clip_on=False))
