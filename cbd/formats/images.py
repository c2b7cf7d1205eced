"""Patterns from image files: dark is on."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats.batches import Batch
from cbd.formats.tables import Place, some

IMAGE_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]  # none runs another program
IMAGE_SUFFIX = re.compile(r"\.(bmp|gif|jpe?g|png|p[bgnp]m|tiff?|webp)", re.IGNORECASE)
MAX_PIXELS = 10_000  # a memory has a weight for each pair of pixels, which then take 800 MB


def image_files(folder: Path, notes: list[str]) -> list[Path]:
    """The images in a folder, sorted by name."""
    try:
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    except OSError as error:
        raise DataError(f"{folder} cannot be read: {error.strerror}.", file=str(folder)) from None
    images = [file for file in files if IMAGE_SUFFIX.fullmatch(file.suffix)]
    if not images:
        raise DataError(f"{folder} holds no images ({', '.join(IMAGE_FORMATS)}).", file=str(folder))
    if others := [file.name for file in files if not IMAGE_SUFFIX.fullmatch(file.suffix)]:
        notes.append(f"{folder}: skipped what is not an image: {some(others)}.")
    return images


def read_image(path: Path, notes: list[str]) -> Batch:
    """One pattern, in which the pixels that are darker than mid-grey are on."""
    source = Place(str(path), file=str(path))
    brightness, is_blank = _open(path)
    dark = brightness < 0.5
    if dark.all() or not dark.any():
        problem = f"{path}: every pixel is {'darker' if dark.all() else 'lighter'} than mid-grey"
        if not is_blank:
            raise source.error(f"{problem}, so its picture would be lost.", "Draw black on white.")
        notes.append(f"{problem}.")
    values = np.where(dark, 1.0, -1.0).reshape(1, -1)
    shape = (dark.shape[0], dark.shape[1])
    return Batch(source, values, [path.stem], lambda *_: source, shape, drawn=True)


def _brightness(image: Any) -> NDArray[np.float64]:
    """An image as it looks on white paper, from 0 for black to 1 for white."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # converting these would clip them at 255
        grey = np.asarray(image, dtype=float)
        white = 1 if image.mode == "F" else 65535
        return np.where(grey == image.info.get("transparency"), 1.0, grey / white)
    paper = Image.new("RGBA", image.size, "white")
    paper.alpha_composite(image.convert("RGBA"))
    return np.asarray(paper.convert("L"), dtype=np.float64) / 255


def _open(path: Path) -> tuple[NDArray[np.float64], bool]:
    """The brightness of each pixel, and whether all the pixels are the same."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, "r", IMAGE_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if getattr(file, "is_animated", False):
                raise ValueError("it has several frames")
            image = ImageOps.exif_transpose(file)
            pixels = np.asarray(image)
            return _brightness(image), bool((pixels == pixels[0, 0]).all())
    except Image.DecompressionBombError:
        raise DataError(
            f"{path} has more than {MAX_PIXELS:,} pixels.", remedy="Scale it down.", file=str(path)
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise DataError(
            f"{path} cannot be read as an image ({error!s:.200}).",
            remedy="Save each pattern as a PNG file.",
            file=str(path),
        ) from None
