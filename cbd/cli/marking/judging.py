"""From one submission to its mark. This is what a worker does."""

from argparse import Namespace
from contextlib import chdir
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cbd.build.diagram import Diagram
from cbd.cli.arguments import recording
from cbd.cli.inputs import run_arguments
from cbd.cli.marking.comparing import Answer, Difference
from cbd.cli.marking.forbidding import forbidden_blocks
from cbd.cli.marking.submissions import DRAWINGS, drawings_beside
from cbd.cli.opening import apply_settings, blame, from_python, is_python
from cbd.core.errors import DataError, DiagramError, Error, choices
from cbd.formats.drawio.classes import read_classes
from cbd.formats.files import load
from cbd.formats.fmu.archive import BUILT
from cbd.run.simulation import simulate

LONGEST_DETAIL = 2000  # characters


class Mark(NamedTuple):
    verdict: str
    detail: str = ""
    difference: Difference | None = None


@dataclass
class Assignment:
    """What every submission is compared with, and how it is run."""

    options: Namespace
    name: str  # of the reference's diagram
    answer: Answer
    forbidden: set[str]
    built: dict[bytes, bytes]  # the binaries of the teacher's FMUs, so that no worker compiles them

    def mark(self, file: str) -> Mark:
        """The file's Mark, with a detail that is short enough to send and to read."""
        mark = self.attempt(file)
        if len(mark.detail) > LONGEST_DETAIL:
            return mark._replace(detail=mark.detail[:LONGEST_DETAIL] + " ...")
        return mark

    def attempt(self, file: str) -> Mark:
        """Examine the file, and turn any error into a Mark."""
        try:
            return self.examine(file)
        except (DataError, DiagramError) as error:
            return Mark("faulty", str(error))
        except OSError as error:
            return Mark("faulty", f"{error.filename}: {error.strerror}.")
        except MemoryError:
            return Mark("too large", "it asked for more memory than there is.")
        except Error as error:
            return Mark("failed", str(error))
        except BaseException as error:  # the student's own code may raise anything
            message = blame(Path(file).name, error) or f"{type(error).__name__}: {error}"
            return Mark("failed", message)

    def examine(self, file: str) -> Mark:
        BUILT.update(self.built)
        d = self.read(file)
        if used := forbidden_blocks(d, self.forbidden, self.options.library):
            return Mark("forbidden", f"it uses {', '.join(used)}.")

        options = copy(self.options)
        options.file = file
        apply_settings(d, options)
        trace = simulate(d, **run_arguments(d, options) | recording(d, options))
        difference = self.answer.first_difference(trace)
        return Mark("wrong", str(difference), difference) if difference else Mark("right")

    def read(self, file: str) -> Diagram:
        path = Path(file)
        if is_python(file):
            with chdir(path.parent):  # where it finds its data, and saves its plots
                return from_python(path.name, None, preferred=self.name)
        if not file.lower().endswith(DRAWINGS):
            return load(file)
        beside = drawings_beside(file) if self.options.with_folder else []
        return load(file, self.class_in(path), library=self.options.library + beside)

    def class_in(self, path: Path) -> str | None:
        """The class with the reference's name, or else the outermost one with its outputs."""
        classes = [drawn for drawn in read_classes(path) if drawn.parts]
        outputs = set(map(str.lower, self.answer.outputs))
        candidates = (
            [drawn for drawn in classes if drawn.kind == self.name]
            or [drawn for drawn in classes if drawn.kind.lower() == self.name.lower()]
            or [drawn for drawn in classes if outputs <= set(map(str.lower, drawn.outputs))]
            or classes
        )
        kinds = {drawn.kind for drawn in candidates}
        used = {part.kind for drawn in candidates for part in drawn.parts}
        outermost = (kinds - used) or kinds
        if len(outermost) > 1:
            raise DataError(f'it has no class "{self.name}".{choices(self.name, sorted(kinds))}')
        return next(iter(outermost), None)
