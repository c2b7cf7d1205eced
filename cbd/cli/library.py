"""Write the library of shapes from which to draw a diagram in draw.io."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cbd.cli.console import check_outputs, note
from cbd.core.errors import DataError
from cbd.formats.atomic import replacing


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="such as shapes.xml")


def act(options: Namespace) -> None:
    from cbd.formats.drawio.palette import shape_library

    if Path(options.output).suffix.lower() != ".xml":
        raise DataError(f"a shape library's name ends in .xml, which {options.output} does not.")
    check_outputs([options.output], [])
    with replacing(options.output) as stream:
        stream.write(shape_library())
    note(f"In draw.io, choose File > Open Library, and then {options.output}.")
