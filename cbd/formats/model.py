"""A trained network's file: a ZIP of one JSON text and NumPy arrays, with no pickle."""

import json
import os
import zlib
from dataclasses import dataclass, field
from math import prod
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from cbd.blocks import Array
from cbd.diagram import Diagram
from cbd.errors import DataError
from cbd.formats.atomic import replacing
from cbd.formats.records import blaming, from_record, require_version, to_record

FORMAT, VERSION = "causal-blocks model", 1
INDEX = "model.json"


@dataclass
class Model:
    network: str
    diagram: Diagram  # recall, from the user's values to the answer
    facts: dict[str, Any] = field(default_factory=dict)  # names, classes and the like
    arrays: dict[str, Array] = field(default_factory=dict)  # for reports


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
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
    file = os.fspath(path)
    try:
        with ZipFile(path) as archive, blaming(file, "a damaged model"):
            # Nothing is compressed, so reading takes no more memory than the file has bytes.
            if INDEX not in archive.namelist() or any(m.compress_type for m in archive.filelist):
                raise BadZipFile
            index = json.loads(archive.read(INDEX))
            require_version(index, FORMAT, VERSION, file)
            unread = set(archive.namelist())

            def get(member: str) -> Array:
                unread.remove(member)
                return read_array(archive, member)

            arrays = {name: get(member) for name, member in index["arrays"].items()}
            diagram = from_record(index["diagram"], get, file)
            return Model(str(index["network"]), diagram, dict(index["facts"]), arrays)
    except (BadZipFile, EOFError, RuntimeError, zlib.error):
        raise DataError(
            f"{file} is not a model file, or is damaged. Make one with train-nn."
        ) from None


def read_array(archive: ZipFile, member: str) -> Array:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        data = file.read()
    if fortran or dtype != "<f8" or len(data) != 8 * prod(shape):
        raise ValueError(f"{member} is not a whole array of numbers")
    return np.frombuffer(data, "<f8").reshape(shape)
