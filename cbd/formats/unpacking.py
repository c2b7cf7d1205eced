"""How much a packed table may hold. A few kilobytes must not unpack to gigabytes."""

from cbd.core.errors import DataError

SAVE_AS = "Save the table as .xlsx or .csv."
ALWAYS_ALLOWED = 20 * 10**6  # bytes
NEVER_ALLOWED = 500 * 10**6
GREATEST_RATIO = 100  # real tables shrink to between a half and a fiftieth
BYTES_PER_LINE = 16  # a line takes time to read, even if it is empty


def most_unpacked(packed: int) -> int:
    """How many bytes a file of this size may unpack to."""
    return min(max(ALWAYS_ALLOWED, GREATEST_RATIO * packed), NEVER_ALLOWED)


def too_large(path: str, most: int, remedy: str, unit: str = "bytes") -> DataError:
    problem = f"{path} unpacks to more than {most:,} {unit}, the limit for a file of its size."
    return DataError(problem, remedy=remedy, file=path)
