"""Patterns from image files: dark is on."""

import re
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats.batches import Batch
from cbd.formats.tables import Place

IMAGE_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]  # none runs another program
IMAGE_SUFFIX = re.compile(r"\.(bmp|gif|jpe?g|png|p[bgnp]m|tiff?|webp)", re.IGNORECASE)
MAX_PIXELS = 10_000  # a memory has a weight for each pair of pixels, which then take 800 MB


def image_files(folder: Path, notes: list[str]) -> list[Path]:
    try:
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    except OSError as error:
        raise DataError(f"{folder} cannot be read: {error.strerror}.", file=str(folder)) from None
    images = [file for file in files if IMAGE_SUFFIX.fullmatch(file.suffix)]
    if not images:
        raise DataError(f"{folder} holds no images ({', '.join(IMAGE_FORMATS)}).", file=str(folder))
    if others := sorted(set(files) - set(images)):
        notes.append(f"{folder}: skipped {len(others)} besides images, such as {others[0].name}.")
    return images


def read_image(path: Path, notes: list[str]) -> Batch:
    dark = _brightness(path, notes) < 0.5
    if dark.all() or not dark.any():
        notes.append(
            f"{path}: every pixel is {'darker' if dark.all() else 'lighter'} than mid-grey."
        )
    values = np.where(dark, 1.0, -1.0).reshape(1, -1)
    shape = (dark.shape[0], dark.shape[1])
    source = Place(str(path), file=str(path))
    return Batch(source, values, [path.stem], lambda *_: source, shape, drawn=True)


def _brightness(path: Path, notes: list[str]) -> NDArray[np.float64]:
    """An image as it looks on white paper, from 0 for black to 1 for white."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, "r", IMAGE_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if getattr(file, "is_animated", False):
                notes.append(f"{path}: read only the first frame.")
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # converting these would clip them at 255
                grey = np.asarray(image, dtype=float)
                white = 1 if image.mode == "F" else 65535
                return np.where(grey == image.info.get("transparency"), 1.0, grey / white)
            paper = Image.new("RGBA", image.size, "white")
            paper.alpha_composite(image.convert("RGBA"))
            return np.asarray(paper.convert("L"), dtype=np.float64) / 255
    except Image.DecompressionBombError:
        raise DataError(
            f"{path} has more than {MAX_PIXELS:,} pixels.", remedy="Scale it down.", file=str(path)
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise DataError(
            f"{path} cannot be read as an image ({error}).",
            remedy="Save it as PNG.",
            file=str(path),
        ) from None
