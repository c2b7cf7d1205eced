"""The pages of a draw.io file, however it is packed, as the cells that are drawn on them."""

import zlib
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from cbd.core.errors import DataError

MOST_BYTES = 20_000_000  # of XML, packed and unpacked together
MOST_ELEMENTS = 200_000


@dataclass(eq=False)
class Cell:
    """A shape or an arrow."""

    data: dict[str, str]  # what draw.io's Edit Data shows
    links: dict[str, str]  # the ids of its parent and, for an arrow, its source and target
    place: str  # as the Arrange panel shows it
    folds: bool  # as only a class's frame does
    line: int


def read_pages(path: Path) -> list[tuple[str, dict[str, Cell]]]:
    """Each page's name, and its cells by id."""
    try:
        with path.open("rb") as file:
            return Unpacker().pages(file.read(MOST_BYTES + 1))
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}.") from None
    except (expat.ExpatError, LookupError, ValueError, zlib.error) as error:
        if not isinstance(error, DataError):
            error = DataError(f"it is damaged, or is not XML ({error}). Save it as .drawio.")
        raise DataError(f"cannot read {path} as a draw.io file: {error}") from None


class Unpacker:
    """Counts all the XML of one file against the limits, since XML may be packed within XML."""

    def __init__(self) -> None:
        self.room = MOST_BYTES
        self.lines: dict[Element, int] = {}

    def pages(self, content: bytes) -> list[tuple[str, dict[str, Cell]]]:
        if not content.strip():
            raise DataError("it is empty.")
        root = self.parse(content)
        if root.tag == "svg":
            if "content" not in root.attrib:
                raise DataError("it is only a picture. Export it with a copy of the diagram.")
            root = self.parse(root.attrib["content"].encode(), self.lines[root])
        if root.tag == "mxGraphModel":
            return [("Page-1", self.cells(root))]
        if root.tag != "mxfile":
            raise DataError(f"it begins with <{root.tag:.40}>, not <mxfile>.")
        return [
            (page.get("name") or f"Page-{number}", self.cells(self.model(page)))
            for number, page in enumerate(root.findall("diagram"), 1)
        ]

    def model(self, page: Element) -> Element:
        if len(page) or not (page.text or "").strip():
            return page[0] if len(page) else page
        packed = b64decode(page.text or "")
        quoted = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, self.room + 1)
        self.spend(len(quoted))
        return self.parse(unquote_to_bytes(quoted), self.lines[page])

    def cells(self, model: Element) -> dict[str, Cell]:
        cells = {}
        for element in model.iterfind("root/*[@id]"):
            wrapped = element.find("mxCell")  # in an <object>, if it has data
            inner = element if wrapped is None else wrapped
            box = next(inner.iterfind("mxGeometry"), inner)
            if element.attrib["id"] in cells:
                raise DataError(f'two shapes have the id "{element.attrib["id"]:.40}".')
            cells[element.attrib["id"]] = Cell(
                data={} if wrapped is None else element.attrib,
                links=inner.attrib,
                place="({:.8}, {:.8})".format(*(box.get(k, "0").split(".")[0] for k in "xy")),
                folds=box.find("mxRectangle") is not None,
                line=self.lines[element],
            )
        return cells

    def parse(self, content: bytes, line: int = 0) -> Element:
        """`line` is where `content` was packed, if it is not the file itself."""
        tree, parser = TreeBuilder(), expat.ParserCreate()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.lines[tree.start(tag, attributes)] = line or parser.CurrentLineNumber
            if len(self.lines) > MOST_ELEMENTS:
                raise DataError(f"it has more than {MOST_ELEMENTS:,} XML elements.")

        def doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
            if declares:
                raise DataError("it declares XML entities or the like, which draw.io never does.")

        if not line:
            self.spend(len(content))
        parser.StartElementHandler, parser.EndElementHandler = start, tree.end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = tree.data, doctype
        parser.buffer_text = True
        parser.Parse(content.lstrip(), True)
        return tree.close()

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise DataError(f"it holds more than {MOST_BYTES // 10**6} MB of XML.")
