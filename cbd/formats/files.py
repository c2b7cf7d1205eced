"""Loading, saving and exporting diagrams. The suffix picks the format."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cbd.build.diagram import Diagram, Method, require_method
from cbd.core.errors import DataError, DiagramError
from cbd.formats.atomic import replacing
from cbd.lazy import Lazy

if TYPE_CHECKING:
    from cbd.formats import drawio, fmu, json_files, model
    from cbd.formats.exports.latex.forms import Form
else:
    drawio = Lazy("cbd.formats.drawio")
    fmu = Lazy("cbd.formats.fmu")
    json_files = Lazy("cbd.formats.json_files")
    model = Lazy("cbd.formats.model")

File = str | os.PathLike[str]
EXPORTS = {".c": "c", ".fmu": "fmu", ".py": "python", ".tex": "latex"}
# Writers that need a layout, by suffix. This package may not import cbd.drawing, so they are
# registered from outside.
DRAWINGS: dict[str, Callable[[Diagram], bytes]] = {}


def load(
    path: File,
    diagram: str | None = None,
    *,
    library: Sequence[File] = (),
    blocks: Mapping[str, Any] | None = None,
) -> Diagram:
    """Read a draw.io drawing, our JSON, a trained network's recall diagram, or an FMU.

    Loading never runs code. An FMU holds code, which runs when the diagram is simulated. So an FMU
    is used only if you name it here, as `path` or in `library`.

    Parameters
    ----------
    path
        The file to read.
    diagram
        Which class of a drawing to load. By default, the only one that no other class uses.
    library
        Other drawings to take classes from, and the FMUs that the drawing's FMU blocks may run.
    blocks
        Diagrams or functions of signals, by class name, for the blocks that no drawing defines.

    Raises
    ------
    DataError
        If the file is damaged, or is past a limit of size.
    """
    if is_fmu(path):
        loaded = fmu.load_fmu(path)
    elif is_model(path):
        loaded = model.load_model(path).diagram
    elif Path(path).suffix.lower() == ".json":
        loaded = json_files.load_json(path)
    else:
        named = [library] if isinstance(library, str | os.PathLike) else list(library)
        drawings = [file for file in named if not is_fmu(file)]
        fmus = [file for file in named if is_fmu(file)]
        supplied = {"FMUBlock": fmu.drawn_fmu(fmus), **(blocks or {})}
        return drawio.load_drawio(path, diagram, drawings, supplied)
    if library or blocks:
        raise DataError(f"{path} is not a drawing, so it takes no library of classes.")
    if diagram not in (None, loaded.name):
        raise DataError(f'{path} holds only the diagram "{loaded.name}", not "{diagram}".')
    return loaded


def is_fmu(path: File) -> bool:
    """Only the suffix counts, so that no other kind of file can turn out to be a program."""
    return Path(path).suffix.lower() == ".fmu"


def is_model(path: File) -> bool:
    with Path(path).open("rb") as stream:
        return stream.read(2) == b"PK" and not is_fmu(path)  # both are ZIP files


def save(diagram: Diagram, path: File) -> None:
    """Write a diagram as JSON, which this release and every later one can load.

    The loaded diagram has the same names and groups, and gives exactly the same numbers.

    Parameters
    ----------
    diagram
        What to save. It cannot contain a Python block, such as a `@cbd.function`.
    path
        A name that ends in .json. The file is replaced whole or not at all.
    """
    if Path(path).suffix.lower() != ".json":
        raise DiagramError(f"a diagram is saved as .json, not as {path}. See also export and draw.")
    json_files.save_json(diagram, path)


def export(
    diagram: Diagram,
    path: File,
    dt: float | None = None,
    method: Method | None = None,
    form: "Form | None" = None,
    binary: bool = True,
) -> None:
    """Write a diagram as equations (.tex), code (.py, .c), an FMU (.fmu), .drawio or .json.

    Parameters
    ----------
    diagram
        What to export.
    path
        The file to write. Its suffix picks the format.
    dt
        The time between ticks, 1 by default. An FMU with no `dt` follows the steps of the program
        that runs it.
    method
        How integrators are solved. By default, the diagram's own method.
    form
        For equations: "continuous" (the default), "discrete" or "sorted".
    binary
        For an FMU: False leaves out the compiled library, so that no C compiler is needed.
    """
    suffix = Path(path).suffix.lower()
    if form is not None and suffix != ".tex":
        raise DiagramError(f"only equations have a form, so name a .tex file, not {path}.")
    if not binary and suffix != ".fmu":
        raise DiagramError(f"only an FMU has a binary, so name an .fmu file, not {path}.")
    method = require_method(method or diagram.method)
    if suffix == ".json" or suffix in DRAWINGS:
        diagram = diagram.copy()
        diagram.method = method
        if suffix == ".json":
            return save(diagram, path)
        return write_bytes(DRAWINGS[suffix](diagram), path)
    if suffix not in EXPORTS:
        raise DiagramError(
            f"cannot export {path}: use {', '.join([*EXPORTS, *DRAWINGS])} or .json."
        )
    if dt is not None and not 0 < dt < float("inf"):
        raise DiagramError(f"dt must be a time above 0, not {dt}.")
    writer = import_module(f"cbd.formats.exports.{EXPORTS[suffix]}").write
    options: dict[str, Any] = {} if form is None else {"form": form}
    if suffix == ".fmu":
        options |= {"is_chosen": dt is not None, "binary": binary}
    content = writer(diagram, Path(path).stem, float(dt or 1), method, **options)
    write_bytes(content if isinstance(content, bytes) else content.encode(), path)


def write_bytes(content: bytes, path: File) -> None:
    with replacing(path) as stream:
        stream.write(content)
