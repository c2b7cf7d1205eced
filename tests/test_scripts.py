"""The two scripts, as users call them."""

import csv
import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cbd import DataError
from cbd.formats.model import load_model
from cbd.models.scripts import run, train

ROOT = Path(__file__).parents[1]
LETTERS = "A\n###\n#.#\n###\n#.#\n#.#\n\nB\n##.\n#.#\n##.\n#.#\n##.\n"


def rows_of(path):
    return list(csv.reader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    "script, parts",
    [
        ("train_nn.py", ["p1 = [1, 1, -1, -1]", "   0   2  -2  -2"]),
        ("run_nn.py", ["[1, 1, 1, -1] gives [1, 1, -1, -1]", "erased A", "???", "noisy A"]),
    ],
)
def test_with_no_arguments(script, parts, tmp_path):
    command = [sys.executable, ROOT / script, "--draw", "ran.dot"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert all(part in printed for part in parts)
    assert printed.count("recalls A") == (2 if script == "run_nn.py" else 0)
    assert ("O4" if script == "run_nn.py" else "w44") in (tmp_path / "ran.dot").read_text("utf-8")


def test_typed_letters(call):
    Path("letters.txt").write_text(LETTERS)
    assert "Rule: hebb" in call(train, "autoassociator", "letters.txt", "-o", "m")
    assert "reached stored pattern B" in call(run, "m", "##./#.#/##./???/???")
    assert "the negative of A" in call(run, "m", ".../.#./.../.#./.#.")
    assert "the nearest, A, differs in 1 pixel." in call(run, "m", "###/#.#/.../.../...")


def test_the_model_remembers_its_coding(call):
    Path("binary.csv").write_text("a,b,c,d\n1,1,0,0\n1,0,1,1\n")
    Path("probes.csv").write_text("d,c,b,a\n0,1,1,1\n?,?,0,1\n1,1,0,0\n")
    call(train, "autoassociator", "binary.csv", "-o", "m")
    call(run, "m", "probes.csv", "-o", "out.csv")
    assert rows_of("out.csv") == [
        ["a", "b", "c", "d", "reached"],
        ["1", "1", "0", "0", "1"],
        ["1", "0", "1", "1", "2"],
        ["0", "0", "1", "1", ""],
    ]
    assert "-1" in call(run, "m", "1,1,-1,-1", status=1)


@pytest.mark.parametrize("words", [["1,0,0,1"], ["1", "?", "1", "?"], ["[1, -1, 1, 0]"]])
def test_a_pattern_on_the_command_line(words, call):
    call(train, "-o", "m")
    assert "reached stored pattern 2" in call(run, "m", *words)
    assert "negative of 2" in call(run, "m", "-1,1,-1,-1")


def test_hopfield_fills_in_unknown_pixels(call):
    call(train, "hopfield", "-o", "m", "--plot", "trained.png")
    printed = call(run, "m", "#####/..#../..#../?????/?????", "-o", "out.csv", "--plot", "e.svg")
    assert "reached stored pattern T" in printed
    # With overlaps of 25, 1 and -1, the energy is -(625 + 1 + 1 - 3 * 25) / 2.
    assert [row[-3:] for row in rows_of("out.csv")] == [
        ["reached", "energy", "two-cycle"],
        ["T", "-276", "0"],
    ]
    assert "Energy while settling" in Path("e.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "options, row",
    [
        (["--synchronous"], ["0", "0", "", "1", "1"]),
        (["--synchronous", "--hold-input"], ["1", "1", "", "-1", "0"]),
    ],
)
def test_a_two_cycle_which_a_held_probe_prevents(options, row, call):
    call(train, "hopfield", "1,0", "-o", "m", *options)
    assert ("two-cycle" in call(run, "m", "1,1", "-o", "out.csv")) == (row[-1] == "1")
    assert rows_of("out.csv")[1] == row


def test_heavy_libraries_are_loaded_only_on_need(call):
    call(train, "som", "-o", "map")
    code = """
import sys
from cbd.models.scripts import run, train
assert not train.main(["autoassociator", "-o", "m"]) + train.main(["hopfield"])
assert not run.main(["m", "1,1,1,-1"]) + run.main(["map", "0,0,250"])
assert not {"sklearn", "matplotlib"} & set(sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_images(call):
    pictures = np.random.default_rng(0).integers(0, 2, (3, 12, 10)).astype(np.uint8) * 255
    for name, picture in zip(["cat", "dog", "eel"], pictures, strict=True):
        Image.fromarray(picture).save(f"{name}.png")
    pictures[1, :2] = 255
    Image.fromarray(pictures[1]).save("torn.bmp")
    call(train, "autoassociator", "cat.png", "dog.png", "eel.png", "-o", "m")
    assert "Input torn: reached stored pattern dog" in call(run, "m", "torn.bmp", "-o", "out.csv")
    assert [row[-2:] for row in rows_of("out.csv")] == [["reached", "input"], ["dog", "torn"]]


def test_a_hundred_patterns_of_1024_pixels(call):
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (100, 1024))
    flips = rng.permuted(np.tile(np.where(np.arange(1024) < 102, -1, 1), (100, 1)), axis=1)
    np.savetxt("clean.csv", patterns, "%d", ",")
    np.savetxt("noisy.csv", patterns * flips, "%d", ",")
    assert "Rule: pseudoinverse" in call(train, "autoassociator", "clean.csv", "-o", "m")
    assert "in native code" in call(run, "m", "noisy.csv", "-o", "out.csv")
    recalled = np.array([row[:-1] for row in rows_of("out.csv")[1:]], dtype=int)
    assert (recalled == patterns).all(axis=1).sum() >= 95


def test_ordinary_letters_need_the_pseudoinverse(call, shared):
    lines = (shared / "tables" / "letters_clean.csv").read_text("utf-8-sig").splitlines()
    Path("seven.csv").write_text("\n".join(lines[:7]))
    printed = call(train, "autoassociator", "seven.csv", "--ignore", "64-70", "-o", "m")
    assert "Tried hebb" in printed
    assert "Rule: pseudoinverse, under which 7 of 7" in printed


@pytest.mark.parametrize(
    "script, words, message",
    [
        (train, ["autoassociator", "absent.csv"], "absent.csv"),
        (train, ["autoassociator", "letters.txt", "-o", "letters.txt"], "would be overwritten"),
        (train, ["autoassociator", "letters.txt", "-o", "no/m"], "there is no folder"),
        (train, ["autoassociator", "letters.txt", "--shape", "4x4"], "does not fit"),
        (train, ["hopfield", "letters.txt", "--epochs", "3"], "--epochs does not apply"),
        (train, ["hopfield", "--rule", "oja"], "rule is one of auto, hebb, pseudoinverse"),
        (train, ["autoassociator", "--synchronous"], "--synchronous does not apply"),
        (run, ["m", "letters.txt", "--target", "1"], "--target does not apply"),
        (run, ["m"], "DATA"),
        (run, ["letters.txt", "m"], "is not a model file"),
        (run, ["absent", "1,1"], "absent: No such file"),
        (run, ["m", "1,1,1"], "have 15 pixels (5x3), but these have 3"),
        (run, ["m", "letters.txt", "-o", "m"], "would be overwritten"),
    ],
)
def test_mistakes_change_no_file(script, words, message, call):
    Path("letters.txt").write_text(LETTERS)
    call(train, "autoassociator", "letters.txt", "-o", "m")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in call(script, *words, status=1)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_wrong_pixel_is_met_with_the_scripts_own_option(call):
    Path("ids.csv").write_text("7,1,0\n8,0,1\n")
    assert "leave it out with --ignore" in call(train, "hopfield", "ids.csv", status=1)
    assert "--ignore 1 had no effect" in call(train, "hopfield", "##/#.", "--ignore", "1")


def test_an_interrupted_save_leaves_the_old_model(call, monkeypatch):
    call(train, "-o", "m")
    before = Path("m").read_bytes()

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "save", interrupt)
    call(train, "-o", "m", "--rule", "pseudoinverse", status=130)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_model_is_versioned_data(call):
    call(train, "-o", "m")
    with zipfile.ZipFile("m") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert np.load("m", allow_pickle=False)["0"].tolist() == [[1, 1, -1, -1], [1, -1, 1, 1]]
    index = json.loads(members["model.json"])
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("model.json", json.dumps(index | {"version": index["version"] + 1}))
    assert "Upgrade" in call(run, "newer", "1,1,1,1", status=1)
    whole = Path("m").read_bytes()
    for length in range(0, len(whole), 97):
        Path("cut").write_bytes(whole[:length])
        with pytest.raises(DataError):
            load_model("cut")


@pytest.mark.parametrize("script, words", [(train, ["hopfield"]), (run, ["m", "1,1,1,-1"])])
def test_an_interrupted_plot_leaves_every_output(script, words, call, monkeypatch):
    call(train, "-o", "m")
    for name in ("out", "d.dot", "p.png"):
        Path(name).write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", interrupt)
    call(script, *words, "-o", "out", "--draw", "d.dot", "--plot", "p.png", status=130)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_columns_that_share_a_name_cannot_be_reordered(call):
    Path("stored.csv").write_text("a,a,b\n1,0,0\n")
    Path("moved.csv").write_text("b,a,a\n0,1,0\n")
    call(train, "autoassociator", "stored.csv", "-o", "m")
    assert "1 of 1 reached" in call(run, "m", "stored.csv")
    assert "share a name" in call(run, "m", "moved.csv", status=1)


def places_in(record):
    """Every (container, key) of nested dictionaries and lists."""
    for key in record if isinstance(record, dict) else range(len(record)):
        yield record, key
        if isinstance(record[key], dict | list):
            yield from places_in(record[key])


def damaged_bytes(path, rng):
    data = bytearray(path.read_bytes())
    directory = data.index(b"PK\1\2")  # unlike the members, it has no checksum
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(rng.choice([0, directory]), len(data))] = rng.randrange(256)
    Path("m").write_bytes(data)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(members):
    with zipfile.ZipFile("m", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def damaged_field(path, rng):
    members = members_of(path)
    index = json.loads(members["model.json"])
    parent, key = rng.choice(list(places_in(rng.choice([index, index["facts"]]))))
    parent[key] = rng.choice([None, True, -1, 2, 0.5, 10**30, "", "x", "0.npy", [], [0], [[]], {}])
    if rng.random() < 0.2:
        del parent[key]
    write_members(members | {"model.json": json.dumps(index)})


@pytest.fixture(params=["autoassociator", "hopfield", "mlp", "som", "outstar"])
def stored(request, call):
    """A model file, and a row to run it on. Its answer is left in right.csv."""
    path = ROOT / "tests" / "fixtures" / "version1" / f"{request.param}.model"
    row = json.loads(path.with_name("expected.json").read_text())[path.name]["row"]
    call(run, path, row, "-o", "right.csv")
    return path, row


def test_fuzz_a_repacked_model_runs_the_same_and_a_broken_one_is_refused(stored, call):
    path, row = stored
    rng = random.Random(path.stem)
    for _ in range(5):
        members = members_of(path)
        index = json.loads(members["model.json"])
        index["facts"]["remark"] = rng.random()
        members["model.json"] = json.dumps(index, indent=rng.choice([None, 4])).encode()
        write_members(dict(rng.sample(list(members.items()), len(members))))
        call(run, "m", row, "-o", "out.csv")
        assert rows_of("out.csv") == rows_of("right.csv")

        name = rng.choice(list(members))
        data = bytearray(Path("m").read_bytes())
        data[data.index(members[name]) + rng.randrange(len(members[name]))] ^= 1 << rng.randrange(8)
        Path("m").write_bytes(data)
        assert "damaged" in call(run, "m", row, status=1)

        write_members(members | {name: members[name][:-1]})
        fault = "damaged" if name == "model.json" else f"{name} is not a whole array"
        assert fault in call(run, "m", row, status=1)

        del members[name]
        write_members(members)
        assert "damaged" in call(run, "m", row, status=1)


@pytest.mark.parametrize("damage", [damaged_bytes, damaged_field])
def test_fuzz_models(stored, damage, capsys):
    path, row = stored
    rng = random.Random(path.stem)
    right = 0
    refused = 0
    for _ in range(100):
        damage(path, rng)
        Path("out.csv").write_text("old")
        status = run.main(["m", row, "-o", "out.csv"])
        message = capsys.readouterr().err
        if status:
            assert Path("out.csv").read_text() == "old"
            assert damage is damaged_field or "damaged" in message
            refused += 1
        elif rows_of("out.csv") == rows_of("right.csv"):
            right += 1
        else:
            assert damage is damaged_field  # which may make another valid model
    assert right >= 3
    assert refused >= 33


def test_a_read_only_folder_is_refused_before_training(call, monkeypatch):
    Path("locked").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "locked")
    assert "cannot write in" in call(train, "-o", "m", "--plot", "locked/p.png", status=1)
    assert not Path("m").exists()


@pytest.mark.parametrize("network", ["hopfield", "mlp"])
def test_the_scripts_write_the_viewer(network, call):
    call(train, network, "-o", "m", "--draw", "training.html")
    row = ",".join(["1"] * load_model("m").diagram.inputs.popitem()[1].shape[0])
    call(run, "m", row, "--draw", "recall.html")
    call(run, "--draw", "kunzle.html")
    assert [page.read_text("utf-8").count("</html>") for page in Path().glob("*.html")] == [1] * 3
