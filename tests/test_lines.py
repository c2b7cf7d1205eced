"""A text's lines behave as a list of them does, wherever its blocks are cut."""

import random
from itertools import compress

import numpy as np

from cbd.formats.lines import Lines
from cbd.formats.sources import read_source


def test_they_are_like_a_list(monkeypatch):
    monkeypatch.setattr("cbd.formats.lines.BLOCK", 5)
    rng = random.Random(0)
    for _ in range(300):
        plain = rng.choices(["", "a", "b c", "a longer line"], k=rng.randint(1, 20))
        lines = Lines.of(plain)
        assert [lines[i] for i in range(-len(plain), len(plain))] == plain * 2
        for _ in range(2):
            part = slice(rng.randrange(3), rng.randrange(25))
            mask = np.array([rng.random() < 0.7 for _ in plain[part]], bool)
            lines = lines[part][mask]
            plain = list(compress(plain[part], mask))
            assert (len(lines), list(lines)) == (len(plain), plain)
            assert lines.have("b") == ("b c" in plain)


def test_each_kind_of_line_break_is_one(monkeypatch, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"ab\r\nc\rd\n\r\ne\r\n")
    for size in range(12):
        monkeypatch.setattr("cbd.formats.lines.BLOCK", size)
        assert list(read_source(str(path)).lines) == ["ab", "c", "d", "", "e", ""]
