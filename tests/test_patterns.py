"""Pixel patterns from each kind of source, and as text pictures."""

import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cbd.core.errors import DataError
from cbd.formats.patterns import pictures, read_patterns

INK = np.array([[1, 1, 0], [1, 0, 0]], dtype=np.uint8)
PIXELS = [1, 1, -1, 1, -1, -1]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("data.txt").write_bytes(text.encode())
    return read_patterns(["data.txt"], **options)


@pytest.mark.parametrize(("off", "coding"), [(0, "binary"), (-1, "bipolar")])
def test_a_table_shows_its_coding(off, coding):
    found = read(f"1,{off},1\n{off},{off},1\n")
    assert found.pixels.tolist() == [[1, -1, 1], [-1, -1, 1]]
    assert (found.coding, found.names) == (coding, ["1", "2"])
    assert (found.shape, found.columns, found.notes) == (None, None, [])


def test_a_text_column_names_the_patterns():
    found = read("Letters\nid,a,letter,b\n7,1,A,0\n8,0,B,1\n", ignore="id")
    assert (found.names, found.columns) == (["A", "B"], ["a", "b"])
    assert found.pixels.tolist() == [[1, -1], [-1, 1]]
    assert "title" in found.notes[0] and "names from letter" in found.notes[1]


def test_one_hot_columns_must_be_ignored():
    text = "1,-1,1,0\n-1,1,0,1\n"
    with pytest.raises(DataError, match=r"row 1, column 4: .* 0, .* -1 at .* column 2.* ignore="):
        read(text)
    assert read(text, ignore="3-4").pixels.tolist() == [[1, -1], [-1, 1]]


def test_unknown_pixels_in_recall():
    assert read("1,?,0,-1\n", coding="bipolar").pixels.tolist() == [[1, 0, 0, -1]]
    assert read("1,?,0\n", coding="binary").pixels.tolist() == [[1, 0, -1]]
    assert "read 0 as unknown" in read("1,0,0\n", coding="bipolar").notes[0]
    assert "column 2: read this" in read("1,,0\n", coding="binary").notes[0]
    assert read("#?.\n", coding="binary").pixels.tolist() == [[1, 0, -1]]
    with pytest.raises(DataError, match="row 1, column 2: this pixel is -1"):
        read("1,-1\n", coding="binary")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("##.\n#..\n\n..#\n.##", ["1", "2"]),
        ("\ufeffA:\r\n##.\r\n#..\r\n \r\n\r\nfig. 2\r\n..# \r\n.##\r\n", ["A", "fig. 2"]),
        ("?\n # # .\n # . .\n\n. . #\n. # #\n", ["?", "2"]),
    ],
)
def test_letters(text, names):
    found = read(text)
    assert found.pixels.tolist() == [PIXELS, [-pixel for pixel in PIXELS]]
    assert (found.names, found.shape, found.coding) == (names, (2, 3), "bipolar")


LETTERS = "T\n###\n.#.\n.#.\n\nL\n#..\n#..\n###\n"
T_AND_L = [[1, 1, 1, -1, 1, -1, -1, 1, -1], [1, -1, -1, 1, -1, -1, 1, 1, 1]]


@pytest.mark.parametrize("names", [["T", "L"], ["X", "O"], ["1", "0"], ["letter 1", "letter 2"]])
@pytest.mark.parametrize("between", ["\n", "\n\n"])
@pytest.mark.parametrize(
    ("on", "off", "separator"),
    [
        *[(on, off, "") for on, off in ("#.", "X.", "XO", "*-", "O.", "█·", "10", "# ")],
        ("x", "o", " "),
        ("1", "0", " "),
        ("1", "-1", ","),
    ],
)
def test_letters_in_any_marks(on, off, separator, between, names):
    blocks = []
    for name, pixels in zip(names, T_AND_L, strict=True):
        rows = np.where(np.reshape(pixels, (3, 3)) > 0, on, off)
        blocks.append("\n".join([name, *map(separator.join, rows)]))
    found = read(between.join(blocks))
    assert (found.pixels.tolist(), found.shape, found.names) == (T_AND_L, (3, 3), names)


def test_letters_under_a_title_in_windows_text():
    Path("data.txt").write_bytes(("Our letters\n\n" + LETTERS.replace("T", "É")).encode("cp1252"))
    found = read_patterns(["data.txt"])
    assert (found.pixels.tolist(), found.names) == (T_AND_L, ["É", "L"])
    assert "line 1 as a title" in found.notes[1]


def test_blocks_of_numbers_are_pictures_only_if_they_look_it():
    first = "1 1 1\n0 1 0\n0 1 0\n"
    both = first + "\n1 0 0\n1 0 0\n1 1 1\n"
    found = read(both)
    assert (found.pixels.tolist(), found.coding) == (T_AND_L, "binary")
    assert "each block of rows as one picture" in found.notes[0]
    assert read(both, header=False).pixels.shape == (6, 3)
    assert read(first + "\n1 0 0\n").pixels.shape == (4, 3)
    assert read("1,0,1,0,1,0\n" * 2 + "\n" + "0,0,0,1,1,1\n" * 2).pixels.shape == (4, 6)
    assert read(first, coding="binary", size=3).pixels.shape == (3, 3)
    assert read(first, coding="binary", size=9).pixels.tolist() == T_AND_L[:1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1\n1,?\n", "data.txt, row 2, column 2: .* unknown pixel"),
        ("1,1,7\n1,0,8\n", "row 1, column 3: a pixel must be .* ignore="),
        ("1,l,1\n1,0,0\n", "row 1, column 2: 'l' is not a finite number"),
        ("0001\n0000\n", "fewer than two columns"),
        ("A\n##\n#?\n", "row 3, column 2: .* unknown pixel"),
        ("#o.\n#..\n...\n", "row 1, column 2: 'o' is not a pixel"),
        ("##.\n#.\n", "row 2 has 2 pixels, but the row above has 3"),
        ("##. #.#\n#.. .#.\n", "row 1 has a gap"),
        ("A\n##.\n#..\n\nB\n##\n#.\n..\n", r"row 5 \('B'\) has 3x2 pixels, .*\('A'\) has 2x3"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "row", "column"),
    [
        ("a,b,c\n1,0,1\n1,7,0\n", 3, 2),
        ("A\n##\n#?\n", 3, 2),
        ("...\n...\n##o\n", 3, 3),
        ("##.\n#.\n", 2, None),
        ("##\n#.\n\n###\n#..\n", 4, None),
        ("0001\n0000\n", None, None),
    ],
)
def test_an_error_has_its_place_as_fields(text, row, column):
    with pytest.raises(DataError) as caught:
        read(text)
    error = caught.value
    assert (error.file, error.row, error.column) == ("data.txt", row, column)
    assert "--" not in str(error)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("1,1,?,-1", None),
        ("1 +1 0 -1", None),
        ("[1, 1., ?, -1.0]", None),
        ("##?.", None),
        ("##/?.", (2, 2)),
    ],
)
def test_typed(text, shape):
    found = read_patterns([text], "bipolar")
    assert (found.pixels.tolist(), found.shape, found.names) == ([[1, 1, 0, -1]], shape, ["1"])


def test_a_typed_pattern_can_be_longer_than_any_file_name():
    assert read_patterns([",".join("10" * 512)]).pixels.tolist() == [[1, -1] * 512]


@pytest.mark.parametrize("text", ["leters.txt", "data/1.png", "1", "1,,1", "", "./a"])
def test_a_mistyped_file_name(text):
    with pytest.raises(DataError, match="does not exist"):
        read_patterns([text])


def test_several_sources():
    found = read_patterns(["1,0,0,1", "#./#."])
    assert found.pixels.tolist() == [[1, -1, -1, 1], [1, -1, 1, -1]]
    assert (found.shape, found.names, found.coding) == ((2, 2), ["1", "2"], "binary")
    with pytest.raises(DataError, match="'1,1,1' has 3 pixels, but '1,1' has 2"):
        read_patterns(["1,1", "1,1,1"])
    with pytest.raises(DataError, match="'1,0', pixel 2: this pixel is 0"):
        read_patterns(["1,-1", "1,0"])
    Path("ab.csv").write_text("a,b\n1,0\n")
    Path("ba.csv").write_text("b,a\n1,0\n")
    with pytest.raises(DataError, match="different headers"):
        read_patterns(["ab.csv", "ba.csv"])


def grey():
    return Image.fromarray(220 - 200 * INK)


def palette():
    image = Image.fromarray(INK)
    image.putpalette([0, 0, 0, 0, 0, 90])
    return image


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    return grey().transpose(Image.Transpose.ROTATE_90), {"exif": exif}


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("a.PNG", grey(), {}),
        ("a.bmp", grey().convert("RGB"), {}),
        ("a.pbm", Image.fromarray(INK == 0), {}),
        ("a.png", Image.fromarray(np.dstack([0 * INK] * 3 + [255 * INK])), {}),
        ("a.png", palette(), {"transparency": 0}),
        ("a.png", Image.fromarray(np.where(INK, 9000, 60000).astype(np.uint16)), {}),
        ("a.png", Image.fromarray(INK.astype(np.uint16)), {"transparency": 0}),
        ("a.tif", Image.fromarray(1 - INK.astype(np.float32)), {}),
        ("a.png", *sideways()),
    ],
)
def test_dark_is_on(name, image, options):
    image.save(name, **options)
    found = read_patterns([name])
    assert (found.pixels.tolist(), found.shape, found.names) == ([PIXELS], (2, 3), ["a"])
    assert (found.coding, found.notes) == ("bipolar", [])


def test_a_folder():
    with pytest.raises(DataError, match="holds no images"):
        read_patterns(["."])
    Image.new("L", (3, 2), 200).save("b.png")
    grey().save("a.gif")
    Path("about.txt").touch()
    found = read_patterns(["."], "binary")
    assert (found.pixels.tolist(), found.names) == ([PIXELS, [-1] * 6], ["a", "b"])
    assert "about.txt" in found.notes[0] and "every pixel is lighter" in found.notes[1]


def test_bad_images():
    Image.new("1", (300, 300)).save("large.png")
    with pytest.raises(DataError, match="Scale it down"):
        read_patterns(["large.png"])
    grey().save("postscript.png", "EPS")  # reading this would start Ghostscript
    with pytest.raises(DataError, match="cannot identify"):
        read_patterns(["postscript.png"])


def test_an_image_is_not_lost_in_silence():
    white_on_clear = np.dstack([255 + 0 * INK] * 3 + [255 * INK])
    for pixels in (INK, 255 - 60 * INK, white_on_clear):
        Image.fromarray(pixels).save("faint.png")
        with pytest.raises(DataError, match="its picture would be lost"):
            read_patterns(["faint.png"])
    grey().save("pages.tif", save_all=True, append_images=[grey()])
    with pytest.raises(DataError, match="several frames"):
        read_patterns(["pages.tif"])


def test_letters_may_be_only_so_large(monkeypatch):
    assert read(("#." * 50 + "\n") * 100).shape == (100, 100)
    for text in [("#." * 50 + "\n") * 101, "#\n" * 200 + "#" + " " * 200 + "#"]:
        with pytest.raises(DataError, match="row 1 has more than 10,000 pixels"):
            read(text)
    with pytest.raises(DataError, match="10,000,000 pixels in all"):
        read("#\n\n" * 2000 + "#" + " " * 9000 + "#")
    monkeypatch.setattr("cbd.formats.letters.MOST_LINES", 10)
    with pytest.raises(DataError, match="more than 10 lines"):
        read("10\n01\n\n" * 9)
    assert len(read("1,0\n" * 20).pixels) == 20


def test_pictures():
    drawn = pictures([np.array(PIXELS), np.zeros(6)], ["stored", "?"], (2, 3))
    assert drawn == "stored   ?\n##.      ???\n#..      ???"
    assert pictures([np.array([1, 0, -1])], ["A"], None) == "A\n#?."


def test_pictures_wrap():
    lines = pictures(np.ones((3, 48)), "abc", (1, 48)).split("\n")
    assert lines == ["a".ljust(51) + "b", "#" * 48 + "   " + "#" * 48, "", "c", "#" * 48]
    assert pictures([np.ones(130)], ["a"], None).split() == ["a", "#" * 100, "#" * 30]


def test_fuzz_noise():
    rng = random.Random(0)
    alphabets = [[*"###...? /\n\nA\t"], [*"1110,,,? \n-A[/", "-1,", "1,0\n"]]
    accepted = 0
    for _ in range(1000):
        text = "".join(rng.choices(rng.choice(alphabets), k=rng.randrange(16)))
        coding = rng.choice([None, "binary", "bipolar"])
        with suppress(DataError):
            typed = rng.random() < 0.5
            found = read_patterns(["?" + text], coding) if typed else read(text, coding=coding)
            assert np.isin(found.pixels, (-1, 0, 1) if coding else (-1, 1)).all()
            assert pictures(found.pixels, found.names, found.shape)
            accepted += 1
    assert 50 < accepted < 500


@pytest.mark.parametrize(
    ("on", "off", "separators"), [("#", ".", ["", " "]), ("1", "0", ",;\t "), ("1", "-1", ",;\t ")]
)
def test_fuzz_text_is_read_rightly_and_its_damage_is_found(on, off, separators):
    rng = random.Random(0)

    def saved_somehow(rows):
        separator = rng.choice(separators)
        end = rng.choice(["\n", "\r\n", " \n"])
        return end.join(separator.join(row) for row in rows) + end * rng.randrange(3)

    for _ in range(100):
        pixels = rng.choices([-1, 1], k=20)
        rows = np.where(np.reshape(pixels, (4, 5)) > 0, on, off).tolist()
        assert read(saved_somehow(rows)).pixels.ravel().tolist() == pixels

        row = rng.randrange(1, 4)  # a damaged first row may be a name or a header
        column = rng.randrange(5)
        rows[row][column] = rng.choice("7o?")
        with pytest.raises(DataError) as caught:
            read(saved_somehow(rows))
        assert (caught.value.row, caught.value.column) == (row + 1, column + 1)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp", "a.jpg", "a.pgm", "a.tif"])
def test_fuzz_images(name):
    rng = random.Random(0)
    grey().save(name)
    clean = Path(name).read_bytes()

    def pixels_of(content):
        Path(name).write_bytes(content)
        return read_patterns([name]).pixels.tolist()

    assert pixels_of(clean) == [PIXELS]
    for _ in range(10):
        # Other shades, and bytes after the end, are harmless.
        shades = np.reshape([rng.randrange(50) for _ in PIXELS], INK.shape)
        Image.fromarray(np.where(INK, shades, 255 - shades).astype(np.uint8)).save(name)
        assert pixels_of(Path(name).read_bytes() + rng.randbytes(9)) == [PIXELS]
        for unreadable in (clean[: rng.randrange(12)], rng.randbytes(4) + clean[4:]):
            with pytest.raises(DataError, match="cannot be read as an image"):
                pixels_of(unreadable)

    # Most formats have no checksum, so any other damage may give other pixels, but never a crash.
    for _ in range(50):
        damaged = bytearray(clean[: rng.choice([len(clean), rng.randrange(1, len(clean))])])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        with suppress(DataError):
            assert np.isin(pixels_of(damaged), (-1, 1)).all()
