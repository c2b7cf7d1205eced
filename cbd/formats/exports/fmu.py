"""A diagram as an FMI 2.0 co-simulation unit: the exported C, its description, and a binary."""

import io
import logging
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import NAMESPACE_OID, uuid5
from zipfile import ZIP_DEFLATED, ZipFile

from cbd import blocks
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DiagramError
from cbd.formats.compiler import HOW_TO_INSTALL, find_compiler, shared_library
from cbd.formats.exports import standalone, template
from cbd.formats.exports.c import CModel, wrapped
from cbd.formats.exports.fmu_description import Variable, description, variables_of
from cbd.formats.exports.fmu_timing import Timing, require_free_step, timing_of

LONGEST_OPTIMISED = 3000  # statements; optimising takes quadratic time


def write(
    diagram: Diagram, name: str, dt: float, method: Method, is_chosen: bool, binary: bool
) -> bytes:
    """The FMU's file. Unless `dt` is chosen by the user, the FMU ticks at its master's steps."""
    if not diagram.outputs:
        raise DiagramError(f'"{diagram.name}" has no outputs, so an FMU of it could show nothing.')
    diagram.order()  # which reports any fault
    follows = not is_chosen
    if follows:
        require_free_step(diagram)
    timing = timing_of(diagram, method)
    model = CModel(standalone(timing.diagram, dt, method), name, dt, diagram)
    variables = variables_of(diagram, model)

    source = model.text()
    guid = "{" + str(uuid5(NAMESPACE_OID, f"{source} {follows}")) + "}"
    events = [node.block for node in diagram.nodes if isinstance(node.block, blocks.Event)]
    source += template("fmi.c").substitute(
        variable_table(model, variables),
        name=model.name,
        guid=guid,
        readings=wrapped(readings(diagram, model, timing)),
        follows=int(follows),
        integrates=int(model.program.integrates),
        may_end=int(any(event.ends for event in events)),
        any_averaged=int(bool(timing.averaged)),
        any_area=int(bool(timing.areas)),
    )

    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", description(model, variables, guid, follows))
        archive.writestr(f"sources/{model.name}.c", source)
        if binary and (library := compiled(source)):
            for path in binary_paths(model.name):
                archive.writestr(path, library)
    return content.getvalue()


def offset(model: CModel, place: str) -> str:
    return f"offsetof({model.name}_model, {place})"


def variable_table(model: CModel, variables: Sequence[Variable]) -> dict[str, int | str]:
    """How many variables there are, and where each lies in the model's struct."""
    causalities = [x.causality for x in variables]
    return {
        "outputs": causalities.count("output"),
        "inputs": causalities.count("input"),
        "variables": len(variables),
        "offsets": wrapped(offset(model, x.place) for x in variables),
    }


def readings(diagram: Diagram, model: CModel, timing: Timing) -> list[str]:
    """A row of fmi.c's table `readings` for each number among the outputs."""
    rows = []
    for name in diagram.outputs:
        if name in timing.areas:
            places = model.outputs[timing.areas[name]].elements()
            rows += [f"{{MEAN_WITH_AREA, {offset(model, place)}}}" for place in places]
        else:
            kind = "MEAN_OF_TICKS" if name in timing.averaged else "AT_THE_END"
            rows += [f"{{{kind}, 0}}"] * len(model.outputs[name].elements())
    return rows


def compiled(source: str) -> bytes | None:
    compiler = find_compiler()
    if compiler is None:
        logging.getLogger("cbd").warning(
            "Note: there is no C compiler, so the FMU has sources and no binary. %s", HOW_TO_INSTALL
        )
        return None
    level = "-O2" if source.count(";") < LONGEST_OPTIMISED else "-O0"
    options = ["-std=c99", level, "-fvisibility=hidden", "-DFMI2_OVERRIDE_FUNCTION_PREFIX"]
    with TemporaryDirectory() as folder:
        Path(folder, "unit.c").write_text(source, "utf-8")
        return shared_library(compiler, Path(folder), [*options, "unit.c"])


def binary_paths(name: str) -> list[str]:
    """FMI 2.0.5 names an ARM folder after the processor, but FMPy looks only in the older one."""
    systems = {"win32": ("win", "windows", "dll"), "darwin": ("darwin", "darwin", "dylib")}
    short, system, suffix = systems.get(sys.platform, ("linux", "linux", "so"))
    folders = [short + ("64" if sys.maxsize > 2**32 else "32")]
    if platform.machine().lower() in ("arm64", "aarch64"):
        folders.append(f"aarch64-{system}")
    return [f"binaries/{folder}/{name}.{suffix}" for folder in folders]
