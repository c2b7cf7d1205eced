"""Which class a name refers to, among those of a file and of the files given with it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cbd.core.errors import DataError
from cbd.formats.drawio.classes import Class, identifier, read_classes
from cbd.formats.drawio.pages import Budget

# The other drawings in the folder are searched, to say where a missing class is.
MOST_NEIGHBOURS = 50
NEIGHBOURS_BYTES = 5_000_000  # of XML, in all of them
MOST_QUOTED = 20  # names in a message


class Library:
    """The classes of a file, and of the other files that the user named."""

    def __init__(self, file: Path, others: Sequence[Path]) -> None:
        self.file = file
        self.own = read_classes(file)
        distinct = {other.resolve(): other for other in others if other.resolve() != file.resolve()}
        self.named: dict[str, list[Class]] = defaultdict(list)
        self.in_file: dict[tuple[Path, str], list[Class]] = defaultdict(list)
        for classes in [self.own, *map(read_classes, distinct.values())]:
            for drawn in classes:
                self.named[drawn.kind].append(drawn)
                self.in_file[drawn.file, drawn.kind].append(drawn)

    def choose(self, name: str | None) -> Class:
        """The class of this name or, with no name, the only one that no other uses."""
        names = list(dict.fromkeys(drawn.kind for drawn in self.own if drawn.parts or drawn.wires))
        if not names:
            raise DataError(f"{self.file} has none of the course's blocks in a diagram.")
        if name is None:
            used = {part.kind for drawn in self.own for part in drawn.parts}
            unused = [kind for kind in names if kind not in used] or names
            if len(unused) > 1:
                raise DataError(
                    f"{self.file} has several diagrams. Choose one with --diagram or diagram=: "
                    f"{quoted(unused)}."
                )
            name = unused[0]
        if not (found := self.find(name, self.file) or self.find(identifier(name), self.file)):
            raise DataError(f'{self.file} has no class "{name}". It has {quoted(names)}.')
        return found

    def find(self, name: str, file: Path) -> Class | None:
        """The class that `name` means in `file`, whose own classes come first."""
        found = self.in_file.get((file, name)) or self.named.get(name, [])
        if len(found) > 1:
            places = " and ".join(f'{x.file.name}, page "{x.page}"' for x in found[:2])
            raise DataError(f'the class "{name}" is defined twice: in {places}. Rename one.')
        return found[0] if found else None

    def advice(self, name: str) -> str:
        """How to supply a missing class. A file that has it is not used unasked: it may be old."""
        if files := [file for file, names in self.neighbours.items() if name in names]:
            return f" It is drawn in {quoted(files)}: name the file with --library or library=."
        return " Draw it, name its file with --library, or supply it in Python with blocks=."

    @cached_property
    def neighbours(self) -> dict[str, set[str]]:
        """The names of the classes in each drawing of the same folder."""
        budget = Budget(NEIGHBOURS_BYTES)
        patterns = "*.drawio", "*.xml", "*.drawio.svg", "*.drawio.png"
        files = [file for pattern in patterns for file in sorted(self.file.parent.glob(pattern))]
        found = {}
        for file in filter(Path.is_file, files[:MOST_NEIGHBOURS]):
            with suppress(DataError):
                found[file.name] = {drawn.kind for drawn in read_classes(file, budget)}
        return found


def quoted(names: Sequence[str]) -> str:
    text = ", ".join(f'"{name}"' for name in names[:MOST_QUOTED])
    if len(names) > MOST_QUOTED:
        text += f" and {len(names) - MOST_QUOTED:,} more"
    return text
