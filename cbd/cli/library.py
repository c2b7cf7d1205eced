"""Write the library of shapes that you draw with in draw.io.

Example:  cbd library -o shapes.xml
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cbd.cli.arguments import add_output
from cbd.cli.console import check_outputs, note
from cbd.core.errors import DataError
from cbd.formats.atomic import replacing

USAGE = "-o FILE"


def declare(parser: ArgumentParser) -> None:
    add_output(parser, "the .xml file to write; open it with File > Open Library", required=True)


def act(options: Namespace) -> None:
    from cbd.formats.drawio.palette import shape_library

    if Path(options.output).suffix.lower() != ".xml":
        raise DataError(f"a shape library's name ends in .xml, which {options.output} does not.")
    check_outputs([options.output], [])
    with replacing(options.output) as stream:
        stream.write(shape_library())
    note(f"In draw.io, choose File > Open Library, and then {options.output}.")
