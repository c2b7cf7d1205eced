"""The viewer, in a real Chromium. With CI and CBD_BROWSER=1 set, a missing browser is a failure."""

import os
import re
import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import cbd
from cbd.drawing import to_html, viewer
from cbd.drawing.marks import MINUS
from cbd.models import autoassociator, hopfield, kunzle

LETTERS = np.outer(kunzle.A, kunzle.A) + np.outer(kunzle.B, kunzle.B)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium and find_spec("playwright")):
        required = os.environ.get("CI") and os.environ.get("CBD_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("needs playwright, and chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a drawing. The page must report nothing, and ask for nothing but its own file."""
    page, file, complaints = browser.new_page(offline=True), tmp_path / "view.html", []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request))

    def show(diagram, **options):
        cbd.draw(diagram, file, **options)
        assert file.stat().st_size < 6e6
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert not complaints


def shown(page, signal):
    texts = page.locator(f"#net{signal.node.number}-value text").all_text_contents()
    return [float(text.replace(MINUS, "-")) for text in texts]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def click_box(page, name):
    page.get_by_role("button", name=f"Open {name}", exact=True).click()


def click_wire(page, signal):
    along = """wire => DOMPoint.fromPoint(wire.getPointAtLength(8))
        .matrixTransform(wire.getScreenCTM()).toJSON()"""
    point = page.locator(f"#net{signal.node.number}").evaluate(along)
    page.mouse.click(point["x"], point["y"])


def growth(steps=6):
    d = cbd.Diagram("growth")
    x = d.delay("x", initial=1)
    x.next = (x + cbd.sqrt(x).named("root")).named("sum")
    d.output("y", x)
    return d, cbd.simulate(d, steps, record=True)


def test_keys_slider_and_play_move_through_the_steps(show):
    d, trace = growth()
    page = show(d, values=trace)
    for keys, step in [([], 0), (["ArrowRight"] * 3, 3), (["ArrowLeft"], 2), (["End"] * 2, 5)]:
        press(page, *keys)
        assert page.text_content("#clock") == f"step {step}, t = {step}"
        for name in ("x", "root", "sum"):
            assert shown(page, d[name]) == pytest.approx([trace[name][step]], rel=1e-3)
    page.fill("#slider", "3")
    assert shown(page, d["x"]) == pytest.approx([trace["x"][3]], rel=1e-3)
    page.click("#play")
    page.wait_for_selector("#clock:has-text('step 5')")
    assert page.text_content("#play") == "Play"


def test_the_schedule_is_followed_block_by_block(show):
    d, trace = growth()
    page = show(d, values=trace)
    blocks = [node for node in d.order().step if node.inputs]
    for turn, node in enumerate(blocks):
        press(page, "ArrowDown")
        assert page.get_attribute(".current", "id") == f"block{node.number}"
        known = [page.is_visible(f"#net{each.number}-value") for each in blocks]
        assert known == [place <= turn for place in range(len(blocks))]
    assert page.text_content("#turn") == "3 of 3: sum = 2"
    press(page, "ArrowDown")
    assert page.text_content("#turn") == "1 of 3: y = 2"
    assert page.text_content("#clock") == "step 1, t = 1"


def test_a_click_on_a_wire_plots_its_history(show):
    d, trace = growth()
    page = show(d, values=trace, step=3)
    click_wire(page, d["root"])
    assert page.text_content("#signal") == f"root = {trace['root'][3]:.6g}"
    line = page.get_attribute(".plot path[style]", "d")
    heights = [float(y) for y in re.findall(r"[ V]([\d.]+)", line)]
    assert np.corrcoef(heights, trace["root"])[0, 1] == pytest.approx(-1)


def test_every_neuron_of_fifteen_opens(show):
    d = kunzle.recall(LETTERS)
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", [kunzle.A, kunzle.B]), record=True)
    page = show(d, values=trace, step=1, pictures={"I": (5, 3), "O": (5, 3)})
    pixels = page.get_by_role("img", name="O", exact=True).locator("text").all_text_contents()
    assert pixels == [str(pixel).replace("-", MINUS) for pixel in kunzle.B]
    for i in range(1, 16):
        click_box(page, f"neuron {i}")
        assert page.locator("#trail button").all_text_contents() == [d.name, f"neuron {i}"]
        for name in (f"neuron {i}/net", f"neuron {i}/{i}_7", f"I{i}", f"O{i}"):
            assert shown(page, d[name]) == [trace[name][1]]
        press(page, "Escape")


def test_boxes_within_boxes_open_by_keyboard(show):
    d = cbd.Diagram("top")
    with d.group("plant"):
        y = cbd.pid(cbd.sin(d.time), 2, 3) + 1
    d.output("y", y)
    trace = cbd.simulate(d, 5, dt=0.1, record=True)
    page = show(d, values=trace, step=-1, depth=0)
    for name in ("plant", "pid"):
        for _ in range(30):
            press(page, "Tab")
            if page.evaluate("document.activeElement.ariaLabel") == f"Open {name}":
                break
        press(page, "Enter")
    assert page.locator("#trail button").all_text_contents() == ["top", "plant", "pid"]
    name = "plant/pid/integral"
    assert shown(page, d[name]) == pytest.approx([trace[name][-1]], rel=1e-3)
    page.click("#trail button:text('top')")
    assert page.text_content("#trail") == "top"


def test_weights_are_a_picture_that_changes(show):
    d = autoassociator.training(4)
    trace = cbd.simulate(d, inputs={"p": [kunzle.P1, kunzle.P2, kunzle.P1]}, record=True)
    page, pictures = show(d, values=trace), set()
    for weights in trace["W"]:
        assert shown(page, d["W"]) == list(weights.flat)
        pictures.add(page.inner_html("#pictures"))
        press(page, "ArrowRight")
    assert len(pictures) == 3


def test_without_values_boxes_and_the_schedule_still_work(show):
    page = show(hopfield.recall(hopfield.settling(LETTERS)), depth=0)
    assert not page.is_visible("#slider")
    click_box(page, "settling")
    press(page, "ArrowRight", " ", "ArrowDown", "ArrowUp", "ArrowUp")
    assert "all_at_once" in page.text_content("main")
    press(show(cbd.Diagram("nothing")), "ArrowDown", "ArrowUp", "0")


def test_what_was_not_recorded_says_so(show):
    d, _ = growth()
    page = show(d, values=cbd.simulate(d, 3))
    click_wire(page, d["root"])
    assert "record=True" in page.text_content("#plot")


def test_pan_zoom_and_dark(show):
    d, trace = growth()
    page = show(d, values=trace)
    block = page.locator(f"#block{d['root'].node.number}")
    start = block.bounding_box()
    page.mouse.move(100, 100)
    page.mouse.down()
    page.mouse.move(150, 130, steps=3)
    page.mouse.up()
    assert block.bounding_box()["x"] == pytest.approx(start["x"] + 50, abs=1)
    press(page, "+")
    assert block.bounding_box()["width"] > 1.2 * start["width"]
    press(page, "0")
    assert block.bounding_box() == pytest.approx(start, abs=1)

    page = show(kunzle.recall(np.eye(4)))
    paints = """all => all.flatMap(e => [getComputedStyle(e).fill, getComputedStyle(e).stroke])"""
    parts = page.locator("main :is(.node, .edge) > *")
    light = parts.evaluate_all(paints)
    press(page, "d")
    dark = parts.evaluate_all(paints)
    assert {a for a, b in zip(light, dark, strict=True) if a == b} == {"none"}


def test_a_long_run_is_thinned_and_says_so(show):
    d, trace = growth(100_000)
    page = show(d, values=trace)
    assert "Thinned to one step in 50, of 100,000." in page.text_content("#notes")
    for key, step in [("ArrowRight", 50), ("End", 99_999)]:
        press(page, key)
        assert page.text_content("#clock").startswith(f"step {step},")
        assert shown(page, d["x"]) == pytest.approx([trace["x"][step]], rel=1e-3)


def test_a_wide_run_is_thinned_and_says_so(show):
    d = cbd.Diagram()
    x = d.noise("x", (200, 64))
    for _ in range(6):
        x = cbd.sin(x)
    d.output("y", x)
    notes = show(d, values=cbd.simulate(d, 100, record=True)).text_content("#notes")
    assert "thinned to 64 rows and columns" in notes
    assert "left out" in notes


def test_numbers_of_any_size(show):
    d, numbers = cbd.Diagram(), [np.nan, np.inf, -1e308, 1e-300, 1234567, 0]
    constant = d.constant(numbers, "c")
    d.output("t", d.time)
    page = show(d, values=cbd.simulate(d, 2))
    cells = page.locator(f"#net{constant.node.number}-value")
    words = " ".join(cells.locator("text").all_text_contents())
    assert words == "NaN ∞ -1e+308 1e-300 1234567 0".replace("-", MINUS)
    cells.click()
    assert page.text_content("#signal") == "c"


NAMES = [
    'say "hi"', "it's \\ back\\", "</script><b>", "<!--<script>", "</template>", "$data ${x}",
    "&lt; <title>", 'a xmlns="b"', "重み", "وزن",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text(name, show):
    d = cbd.Diagram(name)
    x = d.input(name + "?", 4)
    with d.group(name):
        y = cbd.sin(x)
    d.output(name + "!", y)
    trace = cbd.simulate(d, 1, inputs={name + "?": np.ones(4)}, record=True)
    page = show(d, values=trace, depth=0, pictures={name + "?": (2, 2)})
    assert page.title() == name
    assert {name, name + "?", name + "!"} <= set(page.locator("main text").all_text_contents())
    assert page.locator("figcaption").all_text_contents() == [name + "?", name + "!"]
    page.click(".box")
    assert page.locator("#trail button").all_text_contents() == [name, name]


def test_the_page_says_when_boxes_stay_shut(monkeypatch):
    monkeypatch.setattr(viewer, "MOST_VIEWS", 6)
    text = to_html(kunzle.recall(LETTERS))
    assert text.count("<template>") == 6
    assert "Boxes that stay shut: 10." in text
