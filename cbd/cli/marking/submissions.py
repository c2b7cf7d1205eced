"""From the files and folders that the teacher names to the submissions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cbd.cli.console import count, matches, note
from cbd.core.errors import DataError
from cbd.formats.tables import some

DRAWINGS = (".drawio", ".xml", ".drawio.svg", ".drawio.png")
PROGRAMS = (".py", ".fmu")
DIAGRAMS = (*DRAWINGS, *PROGRAMS, ".json", ".model")
CLUTTER = (".", "__MACOSX", "__pycache__")  # how the names begin of what systems leave behind


def find_submissions(words: Sequence[str], own: Iterable[str]) -> list[str]:
    """Every file that is named, and every diagram in a folder, apart from the teacher's `own`."""
    excluded = {Path(file).resolve() for file in own}
    found: dict[Path, str] = {}
    for name in (name for word in words for name in matches(word)):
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
    """At any depth. The rest is named, since a student may have handed in a ZIP."""
    files = [file for file in sorted(folder.rglob("*")) if is_handed_in(file, folder)]
    diagrams = [file for file in files if file.name.lower().endswith(DIAGRAMS)]
    if others := sorted(set(files) - set(diagrams)):
        note(printable(f"left out {count(len(others), 'file')} of other types: {some(others)}."))
    return diagrams


def is_handed_in(file: Path, folder: Path) -> bool:
    parts = file.relative_to(folder).parts
    return file.is_file() and not any(part.startswith(CLUTTER) for part in parts)


def drawings_beside(file: str) -> list[str]:
    folder = Path(file).parent
    files = [other for other in sorted(folder.iterdir()) if is_handed_in(other, folder)]
    return [str(other) for other in files if other.name.lower().endswith(DRAWINGS)]


def is_program(file: str) -> bool:
    return file.lower().endswith(PROGRAMS)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
