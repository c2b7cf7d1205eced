"""Files that call themselves FMUs: damaged, oversized, and never run unless that is asked for."""

import io
import random
import re
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from test_exports import needs
from test_fmu import FMI3_BUILD, FMI3_DESCRIPTION, decay, files_of, zipped

import cbd
from cbd import cli
from cbd.formats.fmu import archive

XML = "modelDescription.xml"
FMI3 = {XML: FMI3_DESCRIPTION, "sources/buildDescription.xml": FMI3_BUILD, "sources/m.c": ""}
X = '<Dimension start="2"/><Alias'  # in the variable x
END = "</ModelVariables>"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def packed(files, method=ZIP_DEFLATED):
    content = io.BytesIO()
    with ZipFile(content, "w", method) as packing:
        for name, text in files.items():
            packing.writestr(name, text)
    return content.getvalue()


def load(content):
    Path("unit.fmu").write_bytes(content)
    return cbd.load("unit.fmu")


def edited(old, new):
    assert old in FMI3_DESCRIPTION
    return packed(FMI3 | {XML: FMI3_DESCRIPTION.replace(old, new)})


def parameters(count):
    line = '<Float64 name="p{0}" valueReference="1{0}" causality="parameter" start="1"/>'
    return "".join(map(line.format, range(count)))


FMI1 = """<fmiModelDescription fmiVersion="1.0" modelIdentifier="m" numberOfContinuousStates="0">
<ModelVariables/><Implementation/></fmiModelDescription>"""
ENTITY = '<!DOCTYPE a [<!ENTITY e SYSTEM "notes.txt">]>'
REFUSED = {
    "is no ZIP file": lambda: packed(FMI3)[:-30],
    "too many for a file of its size": lambda: packed(FMI3 | {"a": bytes(21 * 10**6)}),
    "usual method": lambda: packed(FMI3, ZIP_BZIP2),
    "'resources/../../a' leads out": lambda: packed(FMI3 | {"resources/../../a": ""}),
    "'/a' leads out": lambda: packed(FMI3 | {"/a": ""}),
    "a' leads out": lambda: packed(FMI3 | {"C:\\a": ""}),
    "modelDescription.xml has a DOCTYPE": lambda: edited("<fmiModel", ENTITY + "<fmiModel"),
    "buildDescription.xml has a DOCTYPE": lambda: packed(
        FMI3 | {"sources/buildDescription.xml": (ENTITY + FMI3_BUILD).encode("utf-16")}
    ),
    "is damaged: mismatched tag": lambda: edited(END, ""),
    "1,000,000 tags": lambda: edited(END, "<a/>" * 10**6 + END),
    "20,000 inputs, outputs and parameters": lambda: edited(END, parameters(20_000) + END),
    "10,000,000 numbers": lambda: edited(X, X.replace("2", "9" * 12)),
    "length below 0": lambda: edited(X, X.replace("2", "-2")),
    "over 8 dimensions": lambda: edited(X, '<Dimension start="1"/>' * 8 + X),
    "two of its variables are called 'u'": lambda: edited('name="on"', 'name="u"'),
    "'u' cannot start at '1 2 3'": lambda: edited('"1 2"', '"1 2 3"'),
    "'n' is out of range": lambda: edited('Reference="3"', f'Reference="{2**32 + 1}"'),
    "lacks a part": lambda: edited("ModelVariables", "Variables"),
    "it is for FMI 1": lambda: packed({XML: FMI1}),
    "Unsupported FMI version: 4.0": lambda: edited('"3.0"', '"4.0"'),
    "again for co-simulation": lambda: edited("CoSimulation", "ModelExchange"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_gets_a_short_message(words):
    with pytest.raises(cbd.DataError, match=re.escape(words)) as caught:
        load(REFUSED[words]())
    assert caught.value.file == "unit.fmu"
    assert len(str(caught.value)) < 200


def test_a_file_that_is_too_large_is_not_read(monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 100)
    with pytest.raises(cbd.DataError, match="over 100 bytes"):
        load(packed(FMI3))


def test_a_start_value_does_not_hide_a_parameter_of_its_name():
    d = load(edited('name="n"', 'name="x.start"'))
    assert {name: x.shape for name, x in d.parameters.items()} == {"x.start": (), "x.start'": (2,)}


@needs("cc")
def test_only_its_own_sources_are_compiled():
    outside = FMI3_BUILD.replace("m.c", "../../outside.c")
    d = load(packed(FMI3 | {"sources/buildDescription.xml": outside}))
    with pytest.raises(cbd.DataError, match="does not hold it"):
        cbd.simulate(d, 1, inputs={"u": [0, 0], "on": 0})


JUNK = ["", " ", "-1", "0", "3", "1e999", "9" * 30, "nan", "true", "a/b", "..", "x", "u", "é\n"]
JUNK += ["input", "output", "parameter", "constant", "exact", "x" * 5000]


def mutated(xml, rng):
    """With one attribute's value or one tag changed, dropped or repeated."""
    spot = rng.choice(
        list(re.finditer(rng.choice(['(?<==")[^"]*', r' \w+="[^"]*"', "<.*?>"]), xml))
    )
    if spot[0].startswith((" ", "<")):
        new = rng.choice(["", spot[0] * 2, rng.choice(re.findall("<.*?>", xml))])
    else:
        new = rng.choice(JUNK)
    return xml[: spot.start()] + new + xml[spot.end() :]


def damaged(content, rng):
    at = rng.randrange(len(content))
    return content[:at] + rng.randbytes(rng.randrange(5)) + content[at + rng.randrange(5) :]


def fuzz(rng, rounds):
    """How many of some damaged FMUs were read. Each of the others must be refused in a line."""
    cbd.export(decay(), "ours.fmu", binary=False)
    ours = {name: content.decode() for name, content in files_of("ours.fmu").items()}
    read = 0
    for _ in range(rounds):
        files = dict(rng.choice([ours, FMI3]))
        name = rng.choice([name for name in files if name.endswith(".xml")])
        for _ in range(rng.randrange(3)):
            files[name] = mutated(files[name], rng)
        content = packed(files)
        try:
            d = load(damaged(content, rng) if rng.random() < 0.3 else content)
        except cbd.DataError as error:
            assert len(str(error)) < 400
            continue
        str(cbd.schedule(d))
        read += 1
    return read


def test_fuzz():
    assert 50 < fuzz(random.Random(0), 400) < 350


@needs("cc")
def test_nothing_is_built_or_run_until_a_run_is_asked_for():
    d = cbd.Diagram()
    d.output("y", d.time)
    cbd.export(d, "unit.fmu", binary=False)
    files = files_of("unit.fmu")
    mark = Path("it ran").absolute()
    files["sources/unit.c"] += (
        "#include <stdio.h>\n__attribute__((constructor)) static void mark(void)"
        f'{{ fclose(fopen("{mark.as_posix()}", "w")); }}'
    ).encode()
    zipped("unit.fmu", files)

    for line in ["check unit.fmu", "draw unit.fmu -o a.svg", "draw unit.fmu -o a.html"]:
        assert cli.main(line.split()) == 0
        assert not mark.exists(), line
    for suffix in "c", "py", "tex", "json", "drawio", "fmu":
        cli.main(["export", "unit.fmu", "-o", f"a.{suffix}"])
    cbd.save(d, "reference.json")
    cli.main(["mark", "reference.json", "unit.fmu", "--steps", "2"])
    loaded = cbd.load("unit.fmu")
    loaded._repr_svg_()
    cbd.Simulation(loaded)
    assert not mark.exists()
    assert cli.main(["run", "unit.fmu", "--steps", "1"]) == 0
    assert mark.exists()
