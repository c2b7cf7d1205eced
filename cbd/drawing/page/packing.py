"""Numbers and code, compressed into text that a page can hold."""

import zlib
from base64 import b64encode

import numpy as np
from numpy.typing import ArrayLike


class Store:
    """Many arrays, end to end. The page unpacks them into one Float64Array."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.size = 0

    def add(self, values: ArrayLike) -> int:
        """Returns the position of the first of the values."""
        array = np.asarray(values, dtype="<f8")
        self.pieces.append(array.tobytes())
        self.size += array.size
        return self.size - array.size

    def packed(self) -> str:
        return packed(b"".join(self.pieces))


def packed(data: bytes) -> str:
    return b64encode(zlib.compress(data)).decode()
