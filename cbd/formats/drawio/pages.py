"""The pages of a draw.io file, however it is packed, as the cells that are drawn on them."""

import zlib
from base64 import b64decode
from binascii import a2b_qp
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from cbd.core.errors import DataError

MOST_BYTES = 20_000_000  # of XML, packed and unpacked together
MOST_ELEMENTS = 200_000
PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(eq=False)
class Cell:
    """A shape or an arrow."""

    data: dict[str, str]  # what draw.io's Edit Data shows
    links: dict[str, str]  # the ids of its parent and, for an arrow, its source and target
    place: str  # its position, as draw.io's Arrange panel shows it
    is_frame: bool  # it has a second size, for when it is folded, as only a class's frame has
    line: int


@dataclass
class Budget:
    """How much more XML may be read. Several files may share one."""

    size: int = MOST_BYTES


def read_pages(path: Path, budget: Budget) -> list[tuple[str, dict[str, Cell]]]:
    """Each page's name, and its cells by id."""
    try:
        with path.open("rb") as file:
            content = file.read(max(budget.size, 0) + 1)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}.", file=str(path)) from None
    return Unpacker(path, budget).pages(content)


def is_png(content: bytes) -> bool:
    return content.startswith(PNG)


def png_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's kind and data. Checksums are skipped, since the XML parser finds damage."""
    start = len(PNG)
    while start < len(content):
        end = start + 8 + int.from_bytes(content[start : start + 4])
        yield content[start + 4 : start + 8], content[start + 8 : end]
        start = end + 4


def unquoted(text: bytes) -> bytes:
    """Decode the escapes of a URL, such as %20.

    urllib needs over 200 bytes of memory for each escape. The decoder for e-mail needs none, and
    differs only in that it expects = in place of %.
    """
    return a2b_qp(text.replace(b"=", b"=3D").replace(b"%", b"="))


def position(box: Element) -> str:
    x = box.get("x", "0").partition(".")[0]
    y = box.get("y", "0").partition(".")[0]
    return f"({x:.8}, {y:.8})"


class Unpacker:
    """Reads one file. XML may be packed within XML, so every layer counts against the limits."""

    def __init__(self, path: Path, budget: Budget) -> None:
        self.path = path
        self.budget = budget
        self.lines: dict[Element, int] = {}

    def error(self, reason: str, remedy: str = "", line: int | None = None) -> DataError:
        problem = f"cannot read {self.path} as a draw.io file: {reason}"
        return DataError(problem, remedy=remedy, file=str(self.path), row=line)

    def damaged(self, cause: Exception, line: int) -> DataError:
        return self.error(f"it is damaged, or is not XML ({cause}).", "Save it as .drawio.", line)

    def only_a_picture(self) -> DataError:
        return self.error("it is only a picture.", "Export it with a copy of the diagram.")

    def pages(self, content: bytes) -> list[tuple[str, dict[str, Cell]]]:
        if not content.strip():
            raise self.error("it is empty.")
        if is_png(content):
            root = self.parse(self.from_png(content), 1)
        else:
            self.spend(len(content))
            root = self.parse(content)
        if root.tag == "svg":
            if "content" not in root.attrib:
                raise self.only_a_picture()
            root = self.parse(root.attrib["content"].encode(), self.lines[root])
        if root.tag == "mxGraphModel":
            return [("Page-1", self.cells(root))]
        if root.tag == "mxlibrary":
            raise self.error("it is a library of shapes, and not a drawing.")
        if root.tag != "mxfile":
            reason = f"it begins with <{root.tag:.40}>, not <mxfile>."
            raise self.error(reason, line=self.lines[root])
        return [
            (page.get("name") or f"Page-{number}", self.cells(self.model(page)))
            for number, page in enumerate(root.findall("diagram"), 1)
        ]

    def from_png(self, content: bytes) -> bytes:
        """The drawing that a PNG holds in a text chunk, escaped as in a URL once or twice.

        The chunk comes before the pixels, so the picture may be of any size.
        """
        for kind, data in png_chunks(content):
            self.spend(len(kind))  # so that a million empty chunks end too
            keyword, _, text = data.partition(b"\0")
            if kind in (b"tEXt", b"zTXt") and keyword in (b"mxfile", b"mxGraphModel"):
                self.spend(len(data))
                if kind == b"zTXt":
                    packed = text[1:]
                    if packed.startswith(b"x"):  # zlib's header, which some versions leave out
                        packed = packed[2:]
                    text = self.inflate(packed, 1).replace(b"+", b" ")
                for _ in range(2):
                    text = unquoted(text) if text.startswith(b"%") else text
                return text
        raise self.only_a_picture()

    def inflate(self, packed: bytes, line: int) -> bytes:
        try:
            text = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, self.budget.size + 1)
        except zlib.error as error:
            raise self.damaged(error, line) from None
        self.spend(len(text))
        return text

    def model(self, page: Element) -> Element:
        """A page's drawing, which is either its child or packed into its text."""
        if len(page):
            return page[0]
        if not (page.text and page.text.strip()):
            return page
        try:
            packed = b64decode(page.text)
        except ValueError as error:
            raise self.damaged(error, self.lines[page]) from None
        quoted = self.inflate(packed, self.lines[page])
        return self.parse(unquoted(quoted), self.lines[page])

    def cells(self, model: Element) -> dict[str, Cell]:
        cells = {}
        for element in model.iterfind("root/*[@id]"):
            wrapped = element.find("mxCell")  # in an <object>, if it has data
            inner = element if wrapped is None else wrapped
            box = next(inner.iterfind("mxGeometry"), inner)
            key = element.attrib["id"]
            if key in cells:
                raise self.error(f'two shapes have the id "{key:.40}".', line=self.lines[element])
            cells[key] = Cell(
                data={} if wrapped is None else element.attrib,
                links=inner.attrib,
                place=position(box),
                is_frame=box.find("mxRectangle") is not None,
                line=self.lines[element],
            )
        return cells

    def parse(self, content: bytes, packed_at: int | None = None) -> Element:
        """`packed_at` is the line that holds `content`, if that is not the file itself."""
        tree = TreeBuilder()
        parser = expat.ParserCreate()
        xml = content.lstrip()  # nothing may come before an XML declaration
        blank_lines = content.count(b"\n", 0, len(content) - len(xml))

        def line() -> int:
            return packed_at or blank_lines + parser.CurrentLineNumber

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.lines[tree.start(tag, attributes)] = line()
            if len(self.lines) > MOST_ELEMENTS:
                raise self.error(f"it has more than {MOST_ELEMENTS:,} XML elements.")

        def doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
            if declares:
                reason = "it declares XML entities or the like, which draw.io never does."
                raise self.error(reason, line=line())

        parser.StartElementHandler = start
        parser.EndElementHandler = tree.end
        parser.CharacterDataHandler = tree.data
        parser.StartDoctypeDeclHandler = doctype
        parser.buffer_text = True
        try:
            parser.Parse(xml, True)
        except DataError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
            raise self.damaged(error, line()) from None
        return tree.close()

    def spend(self, size: int) -> None:
        self.budget.size -= size
        if self.budget.size < 0:
            raise self.error(f"it holds more than {MOST_BYTES // 10**6} MB of XML.")
