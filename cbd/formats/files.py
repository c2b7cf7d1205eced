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
    from cbd.formats import drawio, fmu, model, text
    from cbd.formats.exports.latex.forms import Form
else:
    drawio = Lazy("cbd.formats.drawio")
    fmu = Lazy("cbd.formats.fmu")
    model = Lazy("cbd.formats.model")
    text = Lazy("cbd.formats.text")

File = str | os.PathLike[str]
EXPORTS = {".c": "c", ".fmu": "fmu", ".py": "python", ".tex": "latex"}
# A drawing has to be laid out, which is an outer package's job. That hands its writer in here.
DRAWINGS: dict[str, Callable[[Diagram], bytes]] = {}


def load(
    path: File,
    diagram: str | None = None,
    *,
    library: Sequence[File] = (),
    blocks: Mapping[str, Any] | None = None,
) -> Diagram:
    """Read a draw.io drawing, our JSON, a trained network's recall diagram, or an FMU.

    For a drawing, `diagram` picks the class, `library` lists other files to take classes from, and
    `blocks` supplies, by name, the blocks that no file defines.

    No code is run. A simulation runs that of an .fmu file, but only of one that is named here:
    as `path`, or in `library` for a drawing's FMU block.
    """
    if is_fmu(path):
        loaded = fmu.load_fmu(path)
    elif is_model(path):
        loaded = model.load_model(path).diagram
    elif Path(path).suffix.lower() == ".json":
        loaded = text.load_json(path)
    else:
        named = [library] if isinstance(library, str | os.PathLike) else list(library)
        drawings = [file for file in named if not is_fmu(file)]
        supplied = {"FMUBlock": fmu.drawn_fmu(list(filter(is_fmu, named))), **(blocks or {})}
        return drawio.load_drawio(path, diagram, drawings, supplied)
    if library or blocks:
        raise DataError(f"{path} is not a drawing, so it takes no library of classes.")
    if diagram not in (None, loaded.name):
        raise DataError(f'{path} holds only the diagram "{loaded.name}", not "{diagram}".')
    return loaded


def is_fmu(path: File) -> bool:
    """By its suffix alone, so that no other kind of file can turn out to be a program."""
    return Path(path).suffix.lower() == ".fmu"


def is_model(path: File) -> bool:
    with Path(path).open("rb") as stream:
        return stream.read(2) == b"PK" and not is_fmu(path)  # both are ZIP files


def save(diagram: Diagram, path: File) -> None:
    """Write a diagram as JSON. Loading it gives the same names, hierarchy and bits."""
    if Path(path).suffix.lower() != ".json":
        raise DiagramError(f"a diagram is saved as .json, not as {path}. See also export and draw.")
    text.save_json(diagram, path)


def export(
    diagram: Diagram,
    path: File,
    dt: float | None = None,
    method: Method | None = None,
    form: "Form | None" = None,
    binary: bool = True,
) -> None:
    """Write a diagram as equations (.tex), code (.py, .c), an FMU (.fmu), .drawio or .json.

    Equations have a `form`: "continuous", which is the default, "discrete" or "sorted". `dt` is 1
    by default, but an FMU then follows its master's steps. With `binary=False`, an FMU holds only
    its sources.
    """
    suffix, stem = Path(path).suffix.lower(), Path(path).stem
    if form is not None and suffix != ".tex":
        raise DiagramError(f"only equations have a form, so name a .tex file, not {path}.")
    if not binary and suffix != ".fmu":
        raise DiagramError(f"only an FMU has a binary, so name an .fmu file, not {path}.")
    if suffix == ".json" or suffix in DRAWINGS:
        diagram = diagram.copy()
        diagram.method = require_method(method or diagram.method)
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
    content = writer(
        diagram, stem, float(dt or 1), require_method(method or diagram.method), **options
    )
    write_bytes(content if isinstance(content, bytes) else content.encode(), path)


def write_bytes(content: bytes, path: File) -> None:
    with replacing(path) as stream:
        stream.write(content)
