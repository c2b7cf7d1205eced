"""However a data file is damaged, it is either read, or refused with a short DataError."""

import gzip
import io
import random
import re
import zipfile
from contextlib import contextmanager
from datetime import date

import numpy as np
import pytest
from openpyxl import Workbook
from PIL import Image

from cbd.core.errors import DataError
from cbd.formats.dates import form_of_dates, read_dates
from cbd.formats.patterns import read_patterns
from cbd.formats.tables import read_table

TEXTS = [
    'Plants\n\nx,y,kind\nm,kg,\n1.5,-2,a\n# paused\n3,4,"b, c"\n5,6,a\nTotal,8,\n\nSource: lab\n',
    "day;price;share\n31/01/2024;1.234,5 €;45%\n01/02/2024 9:30 PM;2 €;7,5%\n",
    "# time (s)  u [V]\n0 1e3\n2 NA\n",
    "0\t1\t2\n1.360\t\t3\n950\t2\t?\n",
    "| a | 2020 | 2021 |\n|---|---|---|\n| x | 1,360 | 2,5 |\n| y | 950 | 3 |\n|Mean|475|3|\n",
    "% 2\n% 3\n% 9 1 0\n% key x y\n1 0.5 7\n2 NaN 7\n",
    "T\n###\n.#.\n\nL\n#  \n###\n",
    "1 0\n0 1\n\n1 -1\n? 1\n",
]
PIECES = [*'0019,,;;\t  \n\n\r".-?#%|e_()<>/=\0é²\u0663\u2212\x1c\x85\u2028\ufeff']
PIECES += ["1e308", "-1e999", "nan", "Total", "9" * 400, "1048577", "XFD", "\n\n", "\n%", '""']


def damage(text, rng):
    """Insert, replace, delete or repeat a few small parts."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 20])
        new = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", 3 * text[start:end]])
        text = text[:start] + new + text[end:]
    return text


def damage_bytes(data, rng):
    return damage(data.decode("latin-1"), rng).encode("latin-1", "replace")


@contextmanager
def or_refused(path):
    try:
        yield
    except DataError as error:
        assert error.file == str(path)
        assert len(str(error).replace(str(path), "")) < 700


def use_in_every_way(path, rng):
    with or_refused(path):
        table = read_table(path, rng.choice([None, None, True, False]))
        assert table.cells.shape == (len(table), table.width)
        for column in range(table.width):
            with or_refused(path):
                if form := form_of_dates(table, column):
                    read_dates(table, column, form)
                assert np.isfinite(table.without_missing([column]).numbers([column])).all()
            with or_refused(path):
                assert len(table.labels(column)) == len(table)
    with or_refused(path):
        patterns = read_patterns([path], rng.choice([None, "bipolar"]), size=rng.choice([None, 4]))
        assert np.isin(patterns.pixels, (-1, 0, 1)).all()


@pytest.mark.parametrize("name", ["a.csv", "a.lrn", "a.gz"])
def test_text(name, tmp_path, seeds=range(200)):
    for rng in map(random.Random, seeds):
        encoding = rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
        data = damage(rng.choice(TEXTS), rng).encode(encoding, "replace")
        if name.endswith(".gz"):
            data = damage_bytes(gzip.compress(data, mtime=0), rng)
        (tmp_path / name).write_bytes(data)
        use_in_every_way(tmp_path / name, rng)


def test_the_xml_in_a_workbook(tmp_path, seeds=range(40)):
    book = Workbook()
    for row in [["kind", "x", "day"], ["a", 1.5, date(2024, 1, 31)], [None, 2, True]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    path = tmp_path / "a.xlsx"
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}

    for rng in map(random.Random, seeds):
        name = rng.choice([rng.choice(list(parts)), "xl/worksheets/sheet1.xml"])
        # Damage to one value leaves the XML well formed, so that it gets past the parser.
        value = rng.choice(list(re.finditer(r'(?<==")[^"]*|(?<=>)[^<]+', parts[name])))
        new = rng.choice([damage(value[0], rng), rng.choice(PIECES), "A:A", "2:3", "ZZZ9", "-1"])
        damaged = parts[name][: value.start()] + new + parts[name][value.end() :]
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in (parts | {name: damaged}).items():
                archive.writestr(member, text)
        use_in_every_way(path, rng)


@pytest.mark.parametrize("kind", ["png", "gif", "bmp", "jpeg", "ppm", "tiff", "webp"])
def test_images(kind, tmp_path, seeds=range(30)):
    clean = io.BytesIO()
    Image.fromarray(255 * np.eye(4, dtype=np.uint8)).save(clean, kind)
    path = tmp_path / f"a.{kind}"
    for rng in map(random.Random, seeds):
        path.write_bytes(damage_bytes(clean.getvalue(), rng))
        with or_refused(path):
            assert np.isin(read_patterns([path]).pixels, (-1, 1)).all()
