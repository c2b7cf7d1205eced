"""The shape library: a file from which draw.io offers every block in its side bar."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from cbd import blocks, course
from cbd.formats.drawio import primitives
from cbd.formats.drawio.classes import Class, Part, Port
from cbd.formats.drawio.expressions import written
from cbd.formats.drawio.shapes import HEADING, Cells, look_of, terminal_size

# The settings that a shape starts with. Any other can be added to its data.
SETTINGS: dict[str, dict[str, Any]] = {
    "Clamp": {"min": -1, "max": 1},
    "Constant": {"value": 0},
    "Gain": {"value": 1},
    "Generic": {"block_operator": "sin"},
    "Logging": {"string": "its input is not 0", "lev": 40},
    "Scope": {"k": 1},
    "Sequence": {"sequence": [0, 1]},
    "Split": {"numberOfOutputs": 2},
}
OURS = [blocks.Divide(), blocks.HardLimit(), blocks.Select(), blocks.Noise()]


def shape_library() -> bytes:
    """The library's file, for draw.io's File > Open Library."""
    entries = []
    cells = Cells()
    cells.frame(Class("MyClass", {}, 0, Path(), ""), 0, 600, 300)
    entries.append(entry("Class frame", cells, 620, 310 + HEADING))
    for title, port in ("Input", Port(None, "IN1", True)), ("Output", Port(None, "OUT1", False)):
        width, height = terminal_size(port.name)
        cells = Cells()
        cells.terminal("1", port, width / 2, height / 2)
        entries.append(entry(f"{title} of a class", cells, width, height))
    for title, part in parts():
        look = look_of(part)
        cells = Cells()
        cells.block("1", part, look.width / 2, look.height / 2, part.name)
        entries.append(entry(title, cells, look.width, look.height))
    library = Element("mxlibrary")
    library.text = json.dumps(entries, indent=1)
    content: bytes = tostring(library, "utf-8")
    return content + b"\n"


def entry(title: str, cells: Cells, width: float, height: float) -> dict[str, Any]:
    """Packed, since older versions of draw.io read no other library."""
    quoted = quote(tostring(cells.model, "unicode")).encode()
    packed = b64encode(zlib.compress(quoted, wbits=-zlib.MAX_WBITS)).decode()
    return {"title": title, "w": width, "h": height, "xml": packed}


def parts() -> Iterator[tuple[str, Part]]:
    yield "Use of a class", new_part("MyClass", {}, ["IN1"], ["OUT1"])
    for kind in course.KINDS:
        yield kind, course_part(kind)
    for kind, port in course.VARIANTS:
        yield f"{kind} with {port}", course_part(kind, port)
    fmu = {"fmu_path": '"plant.fmu"', "input_name": '"u"', "output_name": '"y"'}
    yield "FMU", new_part("FMUBlock", fmu, ["IN1"], ["OUT1"])
    for block in OURS:
        settings = primitives.settings_of(block)
        part = new_part(
            primitives.PREFIX + block.kind, settings, primitives.ports_of(block), ["OUT1"]
        )
        if isinstance(block, blocks.Noise):
            part.name = "noise"
        yield part.kind, part


def course_part(kind: str, *ports: str) -> Part:
    settings = dict(SETTINGS.get(kind, {}))
    if "IN*" in course.KINDS[kind].ports:
        settings["numberOfInputs"] = 2
    d = course.block(kind, ports=ports, **settings)
    texts = {name: written(value) for name, value in settings.items()}
    outputs = [] if kind == "Scope" else list(d.outputs)
    return new_part("Clock" if kind == "Clock" else f"{kind}Block", texts, list(d.inputs), outputs)


def new_part(kind: str, settings: dict[str, str], inputs: list[str], outputs: list[str]) -> Part:
    part = Part(kind, settings, 0, "", "")
    part.inputs.update(dict.fromkeys(inputs))
    part.outputs.update(dict.fromkeys(outputs))
    return part
