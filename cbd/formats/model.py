"""A trained network's file: a ZIP of one JSON text and NumPy arrays, with no pickle."""

import io
import json
import os
from dataclasses import dataclass, field
from functools import cache, partial
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.core.errors import DataError
from cbd.formats.atomic import replacing
from cbd.formats.migration import migrate
from cbd.formats.records import VERSION, blaming, from_record, to_record, version_of

FORMAT = "causal-blocks model"
INDEX = "model.json"


@dataclass
class Model:
    """What a model file holds.

    Attributes
    ----------
    network
        The network's name on the command line, such as "mlp".
    diagram
        The recall diagram, which goes from the user's values to the answer.
    facts
        What is known of the training table, such as the names of its "features" and "classes".
    arrays
        Numbers that only reports and plots need, such as the range of each column.
    """

    network: str
    diagram: Diagram
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file. It is replaced whole or not at all."""
    with replacing(path) as stream, ZipFile(stream, "w") as archive:

        def put(array: Array) -> str:
            member = ZipInfo(f"{len(archive.filelist)}.npy")  # undated, so equal models are equal
            with archive.open(member, "w", force_zip64=True) as file:
                np.save(file, np.asarray(array, dtype="<f8", order="C"), allow_pickle=False)
            return member.filename

        index = {
            "format": FORMAT,
            "version": VERSION,
            "network": model.network,
            "facts": model.facts,
            "arrays": {name: put(array) for name, array in model.arrays.items()},
            "diagram": to_record(model.diagram, put),
        }
        archive.writestr(ZipInfo(INDEX), json.dumps(index, indent=1))


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file of this release or an earlier one. No code is run."""
    file = os.fspath(path)
    with Path(path).open("rb") as stream:
        try:
            with ZipFile(stream) as archive, blaming(file, "a damaged model"):
                return read_model(archive, file)
        except (BadZipFile, EOFError, OSError, RuntimeError, UnicodeError):
            problem = f"{file} is not a model file, or is damaged."
            raise DataError(problem, remedy="Make one with train-nn.", file=file) from None
        except MemoryError:
            raise DataError(f"{file} does not fit in the memory.", file=file) from None


def read_model(archive: ZipFile, file: str) -> Model:
    # Nothing is compressed or read twice, so a small file cannot fill the memory.
    unread = set(archive.namelist())
    if INDEX not in unread or any(member.compress_type for member in archive.filelist):
        raise BadZipFile
    index = json.loads(archive.read(INDEX))
    read = cache(partial(read_array, archive))
    if version_of(index, FORMAT, file) < VERSION:
        migrate(index["diagram"], read)

    def get(member: str) -> Array:
        if member not in unread:
            raise BadZipFile
        unread.remove(member)
        return read(member)

    arrays = {name: get(member) for name, member in index["arrays"].items()}
    diagram = from_record(index["diagram"], get, file)
    return Model(str(index["network"]), diagram, dict(index["facts"]), arrays)


def read_array(archive: ZipFile, member: str) -> Array:
    """Unlike np.load, this never reserves the memory that a header merely asks for."""
    file = io.BytesIO(archive.read(member))  # which tests the checksum before anything is parsed
    np.lib.format.read_magic(file)
    try:
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    except (MemoryError, SyntaxError, TokenError):  # the first is Python's parser giving up
        raise BadZipFile from None
    data = file.read()
    if fortran or dtype != "<f8" or len(data) != 8 * prod(shape):
        raise ValueError(f"{member} is not a whole array of numbers")
    return np.frombuffer(data, "<f8").reshape(shape)
