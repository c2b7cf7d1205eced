"""From the files and folders that the teacher names to the submissions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from cbd.cli.console import count, matches, note
from cbd.core.errors import DataError
from cbd.formats.drawio.classes import read_classes
from cbd.formats.tables import some

DRAWINGS = (".drawio", ".xml", ".drawio.svg", ".drawio.png")
PROGRAMS = (".py", ".fmu")
DIAGRAMS = (*DRAWINGS, *PROGRAMS, ".json", ".model")
CLUTTER = (".", "__MACOSX", "__pycache__")  # names that begin so are not a student's work


def find_submissions(words: Sequence[str], own: Iterable[str]) -> list[str]:
    """Every file that is named, and every diagram in a folder, apart from the teacher's `own`."""
    excluded = {Path(file).resolve() for file in own}
    found: dict[Path, str] = {}
    for name in chain.from_iterable(map(matches, words)):
        if not Path(name).exists():
            raise DataError(f"there is no file or folder {name}.")
        if Path(name).is_dir():
            files = [file for file in diagrams_in(Path(name)) if file.resolve() not in excluded]
        else:
            files = [Path(name)]
        for file in files:
            found.setdefault(file.absolute(), str(file))
    if not found:
        raise DataError(f"there is no diagram to mark in {some(words)}.")
    return list(found.values())


def diagrams_in(folder: Path) -> list[Path]:
    """Those at any depth. A note names the other files, since one may be a student's ZIP."""
    files = list(files_in(folder))
    diagrams = [file for file in files if file.name.lower().endswith(DIAGRAMS)]
    if others := sorted(set(files) - set(diagrams)):
        note(printable(f"left out {count(len(others), 'file')} of other types: {some(others)}."))
    return diagrams


def files_in(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, this skips nothing in silence: a folder that cannot be read is an error."""
    for path in entries(folder):
        if path.is_dir() and not path.is_symlink():  # a link may lead in a circle
            yield from files_in(path)
        else:
            yield path


def entries(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not path.name.startswith(CLUTTER)]


def drawings_beside(file: str) -> list[str]:
    """The drawings in its folder. One that is damaged, or is a shape library, has no classes."""
    drawings = []
    for path in entries(Path(file).parent):
        if path.is_file() and path.name.lower().endswith(DRAWINGS):
            with suppress(DataError):
                read_classes(path)
                drawings.append(str(path))
    return drawings


def is_program(file: str) -> bool:
    return file.lower().endswith(PROGRAMS)


def printable(text: str) -> str:
    """The text on one line, with no control characters for a terminal to obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
