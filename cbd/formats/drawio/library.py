"""Which class a name refers to, among those of a file and of the files given with it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cbd.core.errors import DataError
from cbd.formats.drawio.classes import Class, plain, read_classes

MOST_NEIGHBOURS = 50  # files that are searched, to say where a missing class is


class Library:
    def __init__(self, file: Path, others: Sequence[Path]) -> None:
        self.file = file
        self.own = read_classes(file)
        distinct = {other.resolve(): other for other in others if other.resolve() != file.resolve()}
        self.named: dict[str, list[Class]] = defaultdict(list)
        for classes in [self.own, *map(read_classes, distinct.values())]:
            for drawn in classes:
                self.named[drawn.kind].append(drawn)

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
        if not (found := self.find(name, self.file) or self.find(plain(name), self.file)):
            raise DataError(f'{self.file} has no class "{name}". It has {quoted(names)}.')
        return found

    def find(self, name: str, file: Path) -> Class | None:
        """The class that `name` means in `file`, whose own classes come first."""
        found = self.named.get(name, [])
        found = [drawn for drawn in found if drawn.file == file] or found
        if len(found) > 1:
            places = " and ".join(f'{x.file.name}, page "{x.page}"' for x in found[:2])
            raise DataError(f'the class "{name}" is defined twice: in {places}. Rename one.')
        return found[0] if found else None

    def advice(self, name: str) -> str:
        """A neighbour is named but never used, since it may be an old copy."""
        if files := [file for file, names in self.neighbours.items() if name in names]:
            return f" It is drawn in {quoted(files)}: name the file with --library or library=."
        return " Draw it, name its file with --library, or supply it in Python with blocks=."

    @cached_property
    def neighbours(self) -> dict[str, set[str]]:
        patterns = "*.drawio", "*.xml", "*.drawio.svg", "*.drawio.png"
        files = [file for pattern in patterns for file in sorted(self.file.parent.glob(pattern))]
        found = {}
        for file in filter(Path.is_file, files[:MOST_NEIGHBOURS]):
            with suppress(DataError):
                found[file.name] = {drawn.kind for drawn in read_classes(file)}
        return found


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
