"""A block's place in a diagram: its name, its wires, and the box that it stands in."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .block import Block


class Origin(NamedTuple):
    """Where the user asked for a block."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


def caller() -> Origin:
    """The user's line that called the engine. Code in `cbd.models` counts as a user's."""
    frame = sys._getframe(1)
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith("cbd.") or module.startswith("cbd.models"):
            break
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


@dataclass(eq=False, repr=False)
class Group:
    """A box around blocks. It changes their names and their drawing, and nothing that they do."""

    name: str = ""
    parent: Group | None = None
    kind: str = ""  # the sub-diagram or library block that it is an instance of
    is_block: bool = False  # to the user it is one block, such as a PID controller
    generated: bool = False  # a rewrite made it, and not the user
    icon: str = ""  # the picture that stands for it
    settings: dict[str, Any] = field(default_factory=dict)  # those given as plain numbers
    gradient: Callable[..., Any] | None = None  # a rule of its own
    inputs: dict[str, Node] = field(default_factory=dict)  # its ports, by name
    outputs: dict[str, Node] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.prefix: str = ""
        self.depth: int = 0
        self.outermost_block: Group | None = self if self.is_block else None
        if self.parent:
            self.prefix = f"{self.parent.prefix}{self.name}/"
            self.depth = self.parent.depth + 1
            self.outermost_block = self.parent.outermost_block or self.outermost_block

    @property
    def path(self) -> str:
        return self.prefix[:-1]

    def __repr__(self) -> str:
        return f'{self.kind or "group"} "{self.path}"'


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A block placed in a diagram. `inputs` holds the node that drives each of its ports."""

    block: Block
    inputs: list[Any]  # of Node, with None at a port that is not connected yet
    name: str | None
    group: Group
    number: int  # in the order of placing
    origin: Origin
    shape: Any = None  # a Shape, once it is known
    role: str = ""  # "weight" or "backward" in learning; "drawn" if placed in draw.io
    original: Node | None = None  # the user's node, if this is a rewrite's copy of it

    @property
    def label(self) -> str:
        return self.name or f"{self.block.kind}#{self.number}"

    @property
    def path(self) -> str:
        return self.group.prefix + self.label

    @property
    def owner(self) -> Node | Group:
        """The block that the user sees: this one, or the library block that it is part of."""
        node = self.original or self
        return node.group.outermost_block or node

    def port_name(self, port: int) -> str:
        """A port, as the user knows it."""
        outer = self.group.outermost_block or self.group
        names = (name for name, node in outer.inputs.items() if node is self)
        return next(names, self.block.ports[port])

    def __repr__(self) -> str:
        owner = self.owner
        if isinstance(owner, Group):
            return f"{owner} ({self.origin})"
        if owner.name:
            return f'{owner.block.kind} "{owner.path}" ({self.origin})'
        inside = f' in "{owner.group.path}"' if owner.group.parent else ""
        return f"{owner.block.kind}{inside} ({self.origin})"
