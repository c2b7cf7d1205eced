"""What an FMU's file may hold. It is checked before FMPy, which has no limits, reads any of it."""

from pathlib import PureWindowsPath
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from cbd.formats.unpacking import most_unpacked

DESCRIPTION = "modelDescription.xml"
BUILD_DESCRIPTION = "sources/buildDescription.xml"

MOST_BYTES = 500 * 10**6
USUAL_RATIO = 10  # by which even the largest FMU may have been packed
MOST_FILES = 50_000
MOST_XML_BYTES = 20 * 10**6
MOST_XML_PARTS = 10**6  # tags and attributes
MOST_DIMENSIONS = 8
MOST_NUMBERS = 10**7
MOST_PORTS = 20_000  # inputs, outputs and parameters, each of which becomes a few blocks


def require_safe_archive(archive: ZipFile, packed_bytes: int) -> None:
    """Raises a ValueError that says what is wrong."""
    files = archive.infolist()
    if len(files) > MOST_FILES:
        raise ValueError(f"it holds more than {MOST_FILES:,} files.")
    most = max(most_unpacked(packed_bytes), USUAL_RATIO * packed_bytes)
    if sum(file.file_size for file in files) > most:
        raise ValueError(f"it unpacks to over {most:,} bytes, too many for a file of its size.")
    for file in files:
        if leaves_its_folder(file.filename):
            raise ValueError(f"the path {file.filename!r} leads out of it.")
        # The standard allows no other method, and Python unpacks the others with no limit.
        if file.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{file.filename!r} is not packed by the usual method, deflate.")

    names = {file.filename for file in files}
    if DESCRIPTION not in names:
        raise ValueError(f"it has no {DESCRIPTION}.")
    for name in sorted(names & {DESCRIPTION, BUILD_DESCRIPTION}):
        with archive.open(name) as stream:
            require_safe_xml(stream.read(MOST_XML_BYTES + 1), name)


def leaves_its_folder(name: str) -> bool:
    path = PureWindowsPath(name)  # which takes either kind of slash
    return bool(path.anchor) or ".." in path.parts


def require_safe_xml(xml: bytes, name: str) -> None:
    if len(xml) > MOST_XML_BYTES:
        raise ValueError(f"its {name} is over {MOST_XML_BYTES:,} bytes.")
    if xml.count(b"<") + xml.count(b"=") > MOST_XML_PARTS:
        raise ValueError(f"its {name} has over {MOST_XML_PARTS:,} tags and attributes.")
    dimensions = [0]  # how many each open element has so far

    def open_element(tag: str, attributes: dict[str, str]) -> None:
        if tag == "Dimension":
            dimensions[-1] += 1
        if dimensions[-1] > MOST_DIMENSIONS:
            raise ValueError(f"one of its arrays has over {MOST_DIMENSIONS} dimensions.")
        dimensions.append(0)

    def refuse_doctype(*declaration: object) -> None:
        raise ValueError(f"its {name} has a DOCTYPE, which could declare XML entities.")

    parser = expat.ParserCreate()
    parser.StartElementHandler = open_element
    parser.EndElementHandler = lambda tag: dimensions.pop()
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        raise ValueError(f"its {name} is damaged: {error}.") from None
