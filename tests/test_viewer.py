"""The page, as a user works it in Chromium and in Firefox."""

import pickle
import re
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from browsers import Chromium, Firefox, data_of
from random_diagrams import LARGE, SMALL, Discrete

import cbd
from cbd.drawing import Lesson, to_html
from cbd.drawing.page import writing
from cbd.drawing.symbols.marks import MINUS, number
from cbd.formats.model import load_model
from cbd.models import autoassociator, kunzle
from cbd.models.scripts import run, train

LETTERS = np.outer(kunzle.A, kunzle.A) + np.outer(kunzle.B, kunzle.B)
DESKTOP = 1280, 800


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request):
    browser = request.param()
    browser.resize(*DESKTOP)
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a drawing. The page must report nothing, and ask for nothing but its own file."""
    serial = count()

    def show(diagram, trace=None, **options):
        file = tmp_path / f"page{next(serial)}.html"
        cbd.draw(diagram, file, trace, **options)
        assert file.stat().st_size < 6e6
        browser.open(file.as_uri())
        return browser

    browser.complaints.clear()
    yield show
    assert not browser.complaints


def only_chromium(browser):
    if not isinstance(browser, Chromium):
        pytest.skip("this is worked through Chromium's own protocol")


def floats(texts):
    return [float(text.replace(MINUS, "-")) for text in texts]


def tag(signal):
    return f"#net{signal.diagram.driver_of(signal.node).number}-value"


def shown(page, signal):
    return floats(page.texts(f"{tag(signal)} text"))


def labelled(name):
    return f'[aria-label="{name}"]'


def set_value(page, name, value):
    page.enter(labelled(f"Value of {name}"), value)
    page.settle()


def go_to(page, step):
    page.enter("#step", step)
    page.settle()


def click_wire(page, signal):
    along = """id => {
        const wire = document.getElementById(id);
        const start = DOMPoint.fromPoint(wire.getPointAtLength(8));
        const {x, y} = start.matrixTransform(wire.getScreenCTM());
        return [x, y];
    }"""
    page.drag(page.js(along, f"net{signal.node.number}"))


def legend(page):
    return [text.replace(MINUS, "-") for text in page.texts(".legend button")]


def corners(page, line=".line:not(.earlier)"):
    """The points of a plotted line, in the units of its axes."""
    axes = """() => [["moments", "x", 0], ["levels", "y", 4]].map(([axis, name, lift]) =>
        [...document.querySelectorAll(`.${axis} text`)].map(
            text => [text.getAttribute(name) - lift, +text.textContent.replace("\\u2212", "-")]))"""
    across, up = (np.polyfit(*np.transpose(ticks), 1) for ticks in page.js(axes))
    points = []
    for command, numbers in re.findall(
        r"([MLHV])([^A-Za-z]+)", page.get(line, "getAttribute('d')")
    ):
        numbers = floats(numbers.split())
        if command in "HV":
            numbers = [*numbers, points[-1][1]] if command == "H" else [points[-1][0], *numbers]
        points.append(numbers)
    x, y = np.transpose(points)
    return np.polyval(across, x), np.polyval(up, y)


def plotted(page):
    """The whole history of each plotted line."""
    return page.js("() => session.lines.map(line => [...session.history(line).values])")


def growth(steps=6):
    d = cbd.Diagram("growth")
    x = d.delay("x", initial=1)
    x.next = (x + cbd.sqrt(x).named("root")).named("sum")
    d.output("y", x)
    return d, cbd.simulate(d, steps)


def lag():
    d = cbd.Diagram("lag")
    x = d.output("x", d.integrator("x"))
    x.derivative = d.parameter("rate", 1) * (d.constant(2, "goal") - x)
    return d, cbd.simulate(d, until=4, dt=0.1)


def ball():
    d = cbd.Diagram("ball")
    height = d.output("height", d.integrator("height", initial=10))
    speed = d.integrator("speed")
    height.derivative = speed
    speed.derivative = -d.parameter("g", 9.81)
    d.event("bounce", height, "falling", reset={speed: -d.parameter("spring", 0.8) * speed})
    return d


def halving():
    """Newton's square root, in a Loop that ends when it has settled."""
    body = cbd.Diagram("newton")
    a = body.input("a")
    x = body.output("x", body.delay("x", initial=a))
    x.next = ((x + a / x) / 2).named("better")
    body.output("done", abs(x * x - a) < body.constant(1e-9, "room"))
    return body


def through_python(u):
    return cbd.function(lambda x: x)(u)


# Moving about


def test_keys_fields_and_play_move_through_the_steps(show):
    d, trace = growth()
    truth = cbd.simulate(d, 6, record=True)
    page = show(d, trace)
    for keys, step in [([], 0), (["ArrowRight"] * 3, 3), (["ArrowLeft"], 2), (["End"] * 2, 5)]:
        page.press(*keys)
        assert page.get("#step", "value") == page.get("#time", "value") == str(step)
        for name in ("x", "root", "sum"):
            assert shown(page, d[name]) == pytest.approx([truth[name][step]], rel=1e-3)
    page.enter("#time", 2.9)
    page.settle()
    assert shown(page, d["x"]) == pytest.approx([truth["x"][3]], rel=1e-3)
    page.click("#play")
    page.wait("step.value === '5' && play.textContent === 'Play'")


def test_the_schedule_hides_what_is_not_computed_yet(show):
    d, trace = growth()
    page = show(d, trace, plots=["sum"])
    blocks = [node for node in d.order().step if node.inputs]
    for turn, node in enumerate(blocks):
        page.press("ArrowDown")
        assert page.get(".current", "id") == f"block{node.number}"
        is_seen = "checkVisibility({visibilityProperty: true})"
        known = [page.get(f"#net{each.number}-value", is_seen) for each in blocks]
        assert known == [place <= turn for place in range(len(blocks))]
        assert legend(page) == ["sum = 2" if node is blocks[-1] else "sum"]
    assert page.text("#turn") == "3 of 3: sum = 2"
    page.press("ArrowDown")
    assert page.text("#turn") == "1 of 3: y = 2"


def test_boxes_open_by_keyboard_and_back_leaves_them(show):
    d = cbd.Diagram("top")
    with d.group("plant"):
        y = cbd.pid(cbd.sin(d.time), 2, 3) + 1
    d.output("y", y)
    trace = cbd.simulate(d, 5, dt=0.1, record=True)
    page = show(d, trace, step=-1, depth=0)
    for name in ("plant", "pid"):
        for _ in range(30):
            page.press("Tab")
            if page.js("() => document.activeElement.ariaLabel") == f"Open {name}":
                break
        page.press("Enter")
    assert page.texts("#trail button") == ["top", "plant", "pid"]
    name = "plant/pid/integral"
    assert shown(page, d[name]) == pytest.approx([trace[name][-1]], rel=1e-3)
    page.press("ArrowLeft")
    page.js("() => history.back()")
    page.wait("trail.textContent.endsWith('plant')")
    assert page.get("#step", "value") == "3"
    page.click("#trail button")
    assert page.text("#trail") == "top"


def test_the_address_can_be_shared(show):
    d = cbd.Diagram("top")
    with d.group("inner"):
        y = (d.tick * d.parameter("gain, & more", 2) + d.constant([1, 2], "c")[1]).named("y")
    d.output("y", y + 1)
    page = show(d, cbd.simulate(d, 9), depth=0)
    page.click(".box")
    set_value(page, "inner/gain, & more", -2.5)
    go_to(page, 4)
    click_wire(page, y)
    page.wait("location.hash.includes('step=4') && location.hash.includes(';')")
    address = page.js("() => location.href")
    page.go("about:blank")
    page.open(address)
    assert page.texts("#trail button") == ["top", "inner"]
    assert legend(page) == ["y = -7", "inner/y = -8"]

    page.go("about:blank")
    page.open(address.partition("#")[0] + "#view=99&step=x&plot=7,;,&set=nothing,0,1&set=&round=1")
    assert page.text("#trail") == "top"


def test_without_values_boxes_and_the_schedule_still_work(show):
    d = cbd.Diagram()
    d.output("root", cbd.loop(halving(), d.input("a"), limit=50, until="done")["x"] + 1)
    page = show(d, depth=0)
    assert not page.get("#slider", "checkVisibility()")
    page.click(labelled("Open newton"))
    page.press("ArrowRight", " ", "ArrowDown", "ArrowUp", "ArrowUp")
    assert "better" in page.text("main")
    show(cbd.Diagram("nothing")).press("ArrowDown", "ArrowUp", "0")


def test_pan_zoom_and_dark(show):
    d, trace = growth()
    page = show(d, trace)
    block = f"#block{d['root'].node.number}"
    start = page.box(block)
    page.drag((100, 100), (120, 110), (150, 130))
    assert page.box(block)["x"] == pytest.approx(start["x"] + 50, abs=1)
    page.press("+")
    assert page.box(block)["width"] > 1.2 * start["width"]
    page.press("0")
    assert page.box(block) == pytest.approx(start, abs=1)

    page = show(kunzle.recall(np.eye(4)))
    paints = """() => [...document.querySelectorAll("main :is(.node, .edge) > *")]
        .flatMap(x => [getComputedStyle(x).fill, getComputedStyle(x).stroke])"""
    light = page.js(paints)
    page.press("d")
    assert {a for a, b in zip(light, page.js(paints), strict=True) if a == b} == {"none"}


def test_a_phone_shows_it_all_and_pinches(show, browser):
    only_chromium(browser)
    d, trace = lag()
    d.name = "n" * 200
    browser.resize(390, 720)
    try:
        page = show(d, trace)
        for part in ("#trail", "main", ".plot", labelled("rate"), "#slider", "#time", "#theme"):
            box = page.box(part)
            assert box["left"] >= 0 and box["right"] <= 390 and box["bottom"] <= 720
        assert page.box("main")["height"] > 180 and page.box("header")["height"] < 60
        before = page.box("main .graph")["width"]
        touch = browser.page.context.new_cdp_session(browser.page)
        for kind, gap in [("touchStart", 20), ("touchMove", 30), ("touchMove", 40)]:
            fingers = [{"x": 195 + side * gap, "y": 80} for side in (-1, 1)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        assert page.box("main .graph")["width"] == pytest.approx(2 * before, rel=0.05)
    finally:
        browser.resize(*DESKTOP)


def test_the_page_says_when_boxes_stay_shut(monkeypatch):
    monkeypatch.setattr(writing, "MOST_VIEWS", 6)
    data = data_of(to_html(kunzle.recall(LETTERS)))
    assert len(data["drawings"]) == 6
    assert data["notes"][0].startswith("Boxes that stay shut: 10.")


# Controls


def test_a_slider_and_a_field_change_the_run_and_restore_undoes_them(show):
    d, trace = lag()
    page = show(d, trace)
    time = trace.time
    assert plotted(page) == [trace["x"].tolist()]
    page.drag(*(page.point(labelled("rate"), across) for across in (0.5, 0.7, 0.9)))
    rate = float(page.get(labelled("Value of rate"), "value"))
    assert rate > 1.5
    assert plotted(page)[0] == pytest.approx(2 * (1 - np.exp(-rate * time)), abs=1e-5)
    at, earlier = corners(page, ".earlier")
    assert earlier == pytest.approx(2 * (1 - np.exp(-at)), abs=0.01)

    set_value(page, "goal", -30)
    assert plotted(page)[0] == pytest.approx(-30 * (1 - np.exp(-rate * time)), abs=1e-4)
    assert page.get(labelled("goal"), "value") == "-30"
    set_value(page, "goal", "no number")
    assert page.get(labelled("Value of goal"), "value") == "-30"
    page.click("#restore")
    assert plotted(page) == [trace["x"].tolist()]
    assert not page.texts(".earlier")


PLAIN_NUMBERS = {  # by block: what its page starts from, and what is then typed
    "pid": [{"kp": 1, "ki": 1, "kd": 0, "high": 2}, {"kp": 0.5, "ki": 2, "kd": 0.2, "high": 1}],
    "ramp": [{"slope": 1, "at": 1}, {"slope": -2, "at": 0.33}],
    "pulse": [{"period": 1, "width": 0.5, "at": 0}, {"period": 0.7, "width": 0.22, "at": 0.15}],
    "relay": [{"low": -0.5, "high": 0.5, "on": 1}, {"low": -0.2, "high": 0.9, "on": 2}],
    "transport_delay": [{"delay": 0.2, "initial": 0}, {"delay": 1.35, "initial": 1}],
    "rate_limiter": [{"rising": 1}, {"rising": 0.2}],
}


@pytest.mark.parametrize("kind", PLAIN_NUMBERS)
def test_a_plain_number_given_to_a_block_has_a_slider(kind, show):
    def loop(settings):
        d = cbd.Diagram()
        x = d.output("x", d.integrator("x"))
        first = d if kind in ("ramp", "pulse") else cbd.sin(2 * d.time) - x / 9
        x.derivative = getattr(cbd, kind)(first, **settings) - x
        return d, cbd.simulate(d, until=4, dt=0.1, record=True, rtol=1e-8)

    before, after = PLAIN_NUMBERS[kind]
    d, trace = loop(before)
    picture = cbd.drawing.to_svg(d, trace)
    page = show(d, trace, depth=0)
    assert not page.text("#notice") and not re.search(r"= \d", page.text("main"))
    assert cbd.drawing.to_svg(d, trace) == picture
    for name, value in after.items():
        set_value(page, f"{kind}/{name}".replace("relay/on", "relay/on value"), value)
    assert plotted(page)[0] == pytest.approx(loop(after)[1]["x"], abs=1e-6)


def test_a_flipped_pixel_changes_each_product_each_sum_and_the_recall(show):
    d = kunzle.recall(LETTERS)
    patterns = np.array([kunzle.A, kunzle.B])
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", patterns))
    page = show(d, trace, step=1, pictures={"I": (5, 3), "O": (5, 3)})
    page.click(labelled("I"), 0.1, 0.5)
    patterns[1, 6] *= -1
    truth = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", patterns), record=True)
    assert floats(page.texts(labelled("I") + " text")) == patterns[1].tolist()
    assert floats(page.texts(labelled("O") + " text")) == kunzle.B
    for i in (1, 7, 15):
        page.click(labelled(f"Open neuron {i}"))
        net = d[f"neuron {i}/net"]
        product = cbd.Signal(d, net.node.inputs[6])
        for signal in (net, product, d[f"neuron {i}/{i}_7"], d["I7"]):
            assert shown(page, signal) == [truth[signal.node.path][1]]
        page.press("Escape")
    page.press("Home")
    assert floats(page.texts(labelled("I") + " text")) == kunzle.A


def test_a_scribble_is_mended(show):
    d = cbd.Diagram()
    state = d.output("state", d.delay("state", initial=d.input("p", 15)))
    state.next = cbd.hardlimit(d.constant(LETTERS, "W") @ state)
    trace = cbd.simulate(d, 9, inputs={"p": kunzle.A}, stop=(state.next == state).all())
    page = show(d, trace, pictures={"p": (5, 3), "state": (5, 3)})
    page.drag(*(page.point(labelled("p"), 0.1, down) for down in (0.1, 0.3)))
    assert floats(page.texts(labelled("p") + " text")) == [-1, 1, 1, -1, *kunzle.A[4:]]
    page.wait("step.value === '1' && play.textContent === 'Play'")
    page.settle()
    assert floats(page.texts(labelled("state") + " text")) == kunzle.A


def test_a_constant_of_the_course_starts_as_the_run_set_it(show):
    d = cbd.Diagram()
    d.output("y", d.add("c", cbd.course.block("Constant", value=2)) * d.tick)
    page = show(d, cbd.simulate(d, 3, parameters={"c": 5}), step=-1)
    assert page.get(labelled("Value of c"), "value") == "5" and not page.text("#notice")
    set_value(page, "c", 7)
    assert legend(page) == ["y = 14"]


def test_a_step_that_is_not_computed_yet_shows_no_numbers(show):
    d = cbd.Diagram()
    root = cbd.loop(halving(), d.tick + 2, limit=10**15, until="done")["x"]
    d.output("y", root)
    page = show(d, cbd.simulate(d, 3), depth=0)
    assert page.texts(".value text")
    page.enter(labelled("Value of newton/room"), -1)
    page.wait("!document.querySelector('.value text, .line:not(.earlier)')")
    assert legend(page) == ["y"] and page.text("#hint") == "Computing."
    page.go("about:blank")


def test_one_number_of_an_array_can_be_set(show):
    d = cbd.Diagram()
    d.output("y", (d.parameter("w", [[1, 2], [3, 4]]) @ [10, 1])[1] + d.tick)
    page = show(d, cbd.simulate(d, 2))
    page.click(".control svg", 0.2, 0.8)
    set_value(page, "w[1, 0]", 7)
    assert legend(page) == ["y = 74"]


@pytest.mark.parametrize(
    "name, value, words",
    [
        ("spring", 0.1, '"bounce" .*Zeno'),
        ("g", 50, "g is too large"),
        ("root", -1, 'infinite or NaN .* Math "y"'),
        ("growth", 2, '"third" .* too fast to follow at t = 0.5'),
    ],
)
def test_a_run_that_fails_says_why_and_shows_what_it_had(name, value, words, show):
    d = ball()
    d.check(d["g"] * d.time < 100, "g is too large")
    d.output("y", cbd.sqrt(d.parameter("root", 0) * d.time + 1).named("y"))
    third = d.output("third", d.integrator("third", initial=1))
    third.derivative = d.parameter("growth", 0) * third * third
    page = show(d, cbd.simulate(d, until=4, dt=0.1), step=-1)
    set_value(page, name, value)
    with pytest.raises(cbd.SimulationError) as failure:
        cbd.simulate(d, until=4, dt=0.1, parameters={name: value})
    assert re.search(words, page.text("#notice"))
    assert plotted(page)[0] == pytest.approx(failure.value.trace["height"], abs=1e-9)
    page.click("#restore")
    assert not page.text("#notice")


def test_a_step_that_never_ends_does_not_freeze_the_page(show):
    d = cbd.Diagram()
    d.output("y", cbd.loop(halving(), d.tick + 2, limit=10**15, until="done")["x"])
    page = show(d, cbd.simulate(d, 3))
    page.enter(labelled("Value of newton/room"), -1)
    page.key("d")
    assert page.get("html", "className") == "dark" and page.get("#side", "ariaBusy") == "true"
    set_value(page, "newton/room", 0.3)
    assert legend(page) == ["y = 1.5"]


# The page's numbers, against cbd.simulate's


def require_agreement(page, d, run, changes, tolerance):
    """Every signal that the page names, at the last step, and whole plots and all events."""
    for name, value in changes.items():
        set_value(page, name, value)
    truth = cbd.simulate(d, **run | {"parameters": changes, "record": True})
    page.press("End")
    assert not page.text("#notice")
    assert page.js("() => [...session.result.times.values]") == pytest.approx(truth.time, 1e-9)
    grids = """() => session.signals.filter(signal => !signal.model).map(signal =>
        [signal.name, Array.from({length: signal.size}, (_, i) => session.grid(signal).at(i))])"""
    compared = [(name, values) for name, values in page.js(grids) if name in d.names | d.outputs]
    assert len(compared) >= 2
    for name, values in compared:
        assert values == pytest.approx(truth[name][-1].ravel(), abs=tolerance), name
    for name, values in zip(page.texts(".legend span"), plotted(page), strict=True):
        assert values == pytest.approx(truth[name], abs=tolerance), name
    events = page.js("() => session.events.events")
    assert [name for name, _ in events] == [name for name, _ in truth.events]
    assert [t for _, t in events] == pytest.approx([t for _, t in truth.events], abs=tolerance)
    return truth


@pytest.mark.parametrize("seed", range(12))
def test_random_diagrams_of_arrays(seed, show):
    plan = Discrete(seed, [SMALL, LARGE][seed % 2])
    d = plan.diagram()
    d.output("z", d["k"] * d["y0"].sum() + d.noise("hiss"))
    run = {"dt": 0.1, "inputs": {"u": plan.feed}, "seed": seed}
    page = show(d, cbd.simulate(d, **run), depth=0, plots=["z"])
    require_agreement(page, d, run, {"k": 0.8}, 1e-10)


def random_hybrid(seed):
    """An oscillator that bounces, pushed through a switch, a Loop and an algebraic loop."""
    rng = np.random.default_rng(seed)
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", initial=rng.uniform(1, 2)))
    v = d.integrator("v", low=-5)
    k = d.parameter("k", 2)
    bend = [cbd.tanh, cbd.sin, abs, lambda u: cbd.saturation(u, -0.5, 0.5)][seed % 4]
    root = cbd.loop(halving(), 1 + x * x, limit=40, until="done")["x"].named("root")
    pull = d.unknown("pull")
    pull.equals = bend(x) - 0.3 * cbd.sin(pull)
    held = d.delay("held", period=0.2)
    held.next = v
    late = cbd.transport_delay(x, 0.3) if seed % 3 == 0 else x
    x.derivative = v
    v.derivative = -k * root - rng.uniform() * pull + 0.1 * held + 0.1 * late
    d.event("floor", x, "falling", reset={v: -rng.uniform(0.7, 0.9) * v})
    d.event("late", d.time - 3.33 * k, stop=True)
    return d


@pytest.mark.parametrize("seed", range(6))
def test_random_diagrams_with_events_and_loops(seed, show):
    d = random_hybrid(seed)
    method = ["auto", "rk4", "stiff", "rk45", "euler", "auto"][seed]
    run = {"until": 3.95, "dt": 0.1, "method": method, "initial": {"v": 0.5}, "rtol": 1e-7}
    page = show(d, cbd.simulate(d, **run), depth=0)
    truth = require_agreement(page, d, run, {"k": [1.1, 1.7][seed % 2]}, 1e-6)
    assert "floor" in dict(truth.events)


def test_a_run_turns_stiff_as_it_does_in_python(show):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    x.derivative = d.parameter("k", 1) * (cbd.cos(d.time) - x).named("gap")
    run = {"until": 20, "dt": 0.5}
    page = show(d, cbd.simulate(d, **run))
    require_agreement(page, d, run, {"k": 1e8}, 1e-6)


@pytest.mark.parametrize("kind", ["times", "later times", "resumed", "in pieces"])
def test_other_ways_to_run(kind, show):
    d, _ = lag()
    d.output("count", cbd.delay(d["x"]) if kind == "resumed" else d.time)
    times = {"times": [0, 0.1, 0.5, 3], "later times": [0.1, 0.5, 3]}.get(kind)
    run = {"times": times} if times else {"steps": 9, "dt": 0.1}
    if kind == "resumed":
        run["initial"] = cbd.simulate(d, 4, dt=0.1).final
    trace = cbd.simulate(d, **run)
    if kind == "in pieces":
        simulation = cbd.Simulation(d, dt=0.1)
        simulation.run(4)
        trace = simulation.run(5)
    require_agreement(show(d, trace), d, run, {"rate": 3}, 1e-9)


def test_every_function_of_the_math_block(show):
    d = cbd.Diagram()
    a = d.constant([-2.5, -1, -0.5, 0, 0.3, 0.5, 1, 1.5, np.inf, np.nan]) * d.parameter("k", 2)
    for name, slopes in cbd.blocks.maths.FUNCTIONS.items():
        d.put(cbd.Math(name), *[a[:, None], a][: len(slopes)], name=name)
    d.output("t", d.time)
    page = show(d, cbd.simulate(d, 1))
    set_value(page, "k", 1)
    truth = cbd.simulate(d, 1, parameters={"k": 1}, record=True)
    grid = """name => {
        const signal = session.signals.find(each => each.name === name);
        return Array.from({length: signal.size}, (_, i) => String(session.grid(signal).at(i)));
    }"""
    for name in cbd.blocks.maths.FUNCTIONS:
        np.testing.assert_allclose(floats(page.js(grid, name)), truth[name].ravel(), 1e-14)


def test_any_round_of_a_loop_at_any_step(show):
    d = cbd.Diagram()
    root = cbd.loop(halving(), d.tick + 2, limit=50, until="done")["x"]
    d.output("y", root)
    page = show(d, cbd.simulate(d, 9), depth=0, step=7)
    page.click(labelled("Open newton"))
    page.get(labelled("Plot newton/better"), "focus()")
    page.press("Enter")
    rounds = cbd.simulate(halving(), 50, inputs={"a": 9}, stop="done", record=True)
    assert plotted(page)[1] == pytest.approx(rounds["better"], 1e-14)
    page.get(labelled("Round of newton"), "focus()")
    page.press("Home", "ArrowRight")
    assert legend(page) == ["y = 3", "newton/better = 3.4"]


# Replays


class Total(cbd.Stateful):
    total = 0.0

    def step(self, u):
        self.total += u
        return self.total


def unrunnable():
    d, trace = lag()
    yield d, pickle.loads(pickle.dumps(trace)), "does not say how it was run"
    simulation = cbd.Simulation(d)
    simulation.run(3)
    yield d, simulation.run(3, parameters={"rate": 2}), "changed during the run"
    d.delay("added, and not connected")
    yield d, trace, "no longer the one"
    d, _ = lag()
    d.output("y", cbd.delay(d["x"]))
    yield d, cbd.simulate(d, times=[0.5, 2, 3]), "not at its ticks"
    d, _ = lag()
    d.output("y", through_python(d["x"]))
    yield d, cbd.simulate(d, 5), "needs Python"
    d, _ = lag()
    d.output("y", Total()(d["x"]))
    yield d, cbd.simulate(d, 5), "needs Python"
    d, _ = lag()
    d.output("y", d.noise("hiss", 1000).sum())
    yield d, cbd.simulate(d, 5000, dt=0.001), "too large"


def test_what_cannot_be_run_is_replayed_with_its_controls_locked(show):
    for d, trace, reason in unrunnable():
        page = show(d, trace, step=-1)
        assert reason in page.text("#notice")
        assert trace.recipe is None or page.get(labelled("goal"), "disabled")
        assert not page.texts(".control input:enabled")
        assert plotted(page)[0] == trace["x"].tolist()
    page.get(labelled("Plot hiss"), "focus()")
    page.press("Enter")
    assert "record=True" in page.text("#hint")


def test_a_run_that_rounding_leads_astray_still_shows_its_trace(show):
    d = cbd.Diagram()
    x = d.output("x", d.delay("x", initial=0.3))
    x.next = cbd.sin(d.parameter("k", 9) * x)
    trace = cbd.simulate(d, 200)
    trace.rows[:] = cbd.simulate(d, 200, initial={"x": np.nextafter(0.3, 1)}).rows
    page = show(d, trace)
    assert "differs" in page.text("#notice")
    assert plotted(page) == [trace["x"].tolist()]
    set_value(page, "k", 1)
    assert not page.text("#notice")
    assert plotted(page)[0] == pytest.approx(cbd.simulate(d, 200, parameters={"k": 1})["x"])


@pytest.mark.parametrize("method", ["auto", "stiff"])
def test_a_stiff_system_with_a_narrow_band_runs(method, show):
    d = cbd.Diagram("heat")
    angle = np.pi / 400
    x = d.integrator("x", initial=np.sin(angle * np.arange(1, 400)))
    around = cbd.concatenate([[0], x, [0]])
    x.derivative = d.parameter("k", 1) * (around[:-2] - 2 * x + around[2:])
    d.output("middle", x[199])
    trace = cbd.simulate(d, 10, method=method, rtol=1e-7)
    page = show(d, trace)
    set_value(page, "k", 1e4)
    decay = 1e4 * (2 - 2 * np.cos(angle))
    assert not page.text("#notice")
    assert plotted(page)[0] == pytest.approx(np.exp(-decay * trace.time), abs=1e-5)


def test_a_large_system_runs_until_it_turns_stiff(show):
    d = cbd.Diagram()
    x = d.integrator("x", initial=np.zeros(400))
    pull = cbd.concatenate([[1], x[:-1]]) + x[0] / 100  # x[0] reaches all, so it is no narrow band
    x.derivative = d.parameter("k", 1) * (pull - x)
    d.output("y", (x[2] + 0).named("third"))
    d.output("total", x.sum())
    run = {"steps": 10}
    page = show(d, cbd.simulate(d, **run))
    require_agreement(page, d, run, {"k": 2}, 1e-6)
    set_value(page, "k", 1e6)
    assert "turns stiff" in page.text("#notice")


def test_a_wide_replay_is_thinned_and_says_so(show):
    d = cbd.Diagram()
    x = d.noise("x", (200, 64))
    for _ in range(6):
        x = cbd.sin(x)
    d.output("y", x)
    notes = show(d, cbd.simulate(d, 100, record=True)).text("#notes")
    assert "thinned to 64 rows and columns" in notes
    assert "left out" in notes


# Plots and pictures


@pytest.mark.parametrize("steps, passage", [(4000, abs), (400_000, abs), (400_000, through_python)])
def test_a_long_plot_does_not_alias(steps, passage, show):
    d = cbd.Diagram()
    d.output("y", passage(cbd.sequence(d, [0, 1])) + 5 * (d.tick == 1237))
    page = show(d, cbd.simulate(d, steps))
    at, heights = corners(page)
    assert heights.max() == pytest.approx(6, abs=0.02)
    for part in np.array_split(heights[at > 0.4 * steps], 20):
        assert [part.min(), part.max()] == pytest.approx([0, 1], abs=0.02)
    page.press("End")
    assert legend(page) == ["y = 1"]


def test_spikes_show_and_events_are_marked_and_listed(show):
    d = ball()
    d.output("jolt", cbd.derivator(d["speed"]))
    trace = cbd.simulate(d, until=8, dt=0.0004)
    page = show(d, trace, plots=["jolt"])
    at, heights = corners(page)
    assert heights.max() == pytest.approx(63022, rel=0.01)
    assert len(set(np.round(at[heights > 1e4], 1))) == len(page.texts(".event")) == 4
    assert page.texts("#event-list button")[0] == "bounce at t = 1.427843"
    page.click("#event-list button")
    assert page.get("#time", "value") == "1.428"


def test_a_held_signal_is_steps_beside_an_integrator(show):
    d = cbd.Diagram()
    held = d.output("held", cbd.sample_and_hold(d.time))
    d.output("area", d.integrator("area")).derivative = held
    page = show(d, cbd.simulate(d, 4))
    at, heights = corners(page)
    assert at == pytest.approx([0, 1, 1, 2, 2, 3, 3], abs=0.01)
    assert heights == pytest.approx([0, 0, 1, 1, 2, 2, 3], abs=0.01)
    assert corners(page, ".line + .line")[1] == pytest.approx([0, 0, 1, 3], abs=0.01)


def test_lines_come_and_go_and_the_plot_zooms_and_seeks(show):
    d, trace = growth(101)
    page = show(d, trace, step=1)
    click_wire(page, d["root"])
    assert legend(page) == ["y = 2", "root = 1.41421"]
    page.click(".legend button")
    assert legend(page) == ["root = 1.41421"]
    page.drag(*(page.point(".plot", across) for across in (0.4, 0.5, 0.6)))
    moments = floats(page.texts(".moments text"))
    assert 25 < moments[0] < moments[-1] < 65
    page.click(".plot")
    assert 40 < int(page.get("#step", "value")) < 55
    page.click(".chart > button")
    assert floats(page.texts(".moments text"))[-1] == 100


def test_a_rounded_number_never_looks_exact(show):
    d = cbd.Diagram()
    values = [1, 0.99999, 0.1 + 0.2, 100, -100.001, 12345.67, 0.25, 0.250001, 0]
    signals = [d.constant(value, f"c{i}") for i, value in enumerate(values)]
    d.output("y", sum(signals))
    page = show(d, cbd.simulate(d, 1))
    expected = ["1", "1.000", "0.3", "100", f"{MINUS}100.0", "12345.7", "0.25", "0.2500", "0"]
    assert [page.text(f"{tag(signal)} text") for signal in signals] == expected
    assert [number(value) for value in values] == expected


def test_a_large_heat_map_hides_no_peak(show):
    d = cbd.Diagram()
    winner = d.output("winner", cbd.where(d.constant(np.arange(301)) == d.time, 1, 0))
    page = show(d, cbd.simulate(d, 5))
    for _ in range(5):
        assert len(page.texts(f"{tag(winner)} path[style*='--positive']")) == 1
        page.press("ArrowRight")


def test_a_small_window_shows_the_whole_drawing_or_says_that_there_is_more(show, browser):
    browser.resize(1000, 620)
    try:
        page = show(kunzle.recall(np.eye(4)))
        assert page.box("main .graph")["bottom"] <= page.box("main")["bottom"] + 1
        assert page.get("#cropped", "hidden")
        page.press("+")
        assert not page.get("#cropped", "hidden")
        page = show(kunzle.recall(np.eye(8)), depth=1)
        assert not page.get("#cropped", "hidden")
        page.press("0")
        assert page.get("#cropped", "hidden")
    finally:
        browser.resize(*DESKTOP)


def test_numbers_and_axes_keep_their_digits(show):
    d = cbd.Diagram()
    pair = d.constant([123.4, 1234.5]) + 0 * d.time
    d.output("y", 1000 + d.time)
    page = show(d, cbd.simulate(d, 30, dt=0.1))
    assert shown(page, pair) == [123.4, 1234.5]
    assert {1000, 1001, 1002} <= set(floats(page.texts(".levels text")))


def test_numbers_of_any_size(show):
    d = cbd.Diagram()
    constant = d.constant([np.nan, np.inf, -1e308, 1e-300, 1234567, 0], "c")
    d.output("t", d.time)
    page = show(d, cbd.simulate(d, 2))
    words = " ".join(page.texts(f"{tag(constant)} text"))
    assert words == "NaN ∞ -1e+308 1e-300 1234567 0".replace("-", MINUS)
    for cell in range(6):
        page.click(tag(constant), down=(cell + 0.5) / 6)
        assert not re.search("NaN|Infinity", page.get(".plot", "innerHTML"))
    assert legend(page)[3] == "c[2] = -1e+308"


def test_one_weight_of_many_and_its_gradient_can_be_read_and_plotted(show):
    d = cbd.Diagram()
    w = d.delay("W", initial=np.random.default_rng(0).normal(size=(8, 32))).as_weight()
    b = d.delay("b", initial=np.zeros(32))
    cost = d.output("cost", (cbd.tanh(np.ones(8) @ w + b) ** 2).sum())
    slope, rise = cbd.gradient(cost, [w, b])
    w.next = w - 0.1 * slope
    b.next = b - 0.1 * rise
    truth = cbd.simulate(d, 5, record=True)
    page = show(d, cbd.simulate(d, 5), step=2, fold=["gradient"])
    place = 20.5 / 32, 3.5 / 8
    assert page.hover(labelled("W"), *place).replace(MINUS, "-") == (
        f"W[3, 20] = {truth['W'][2, 3, 20]:.8g}"
    )
    page.click(labelled("W"), *place)
    page.click(tag(slope))
    page.click("#chosen svg", *place)
    assert plotted(page)[1] == pytest.approx(truth["W"][:, 3, 20])
    assert plotted(page)[-1] == pytest.approx(truth[slope.node.path][:, 3, 20])
    assert "gradient/product → W[3, 20]" in legend(page)[-1]
    page.click(labelled("Open gradient"))
    assert {"to W", "to b"} <= set(page.texts("main text"))


def test_weights_are_a_picture_that_changes(show):
    d = autoassociator.training(4)
    trace = cbd.simulate(d, inputs={"p": [kunzle.P1, kunzle.P2, kunzle.P1]}, record=True)
    page = show(d, trace)
    for weights in trace["W"]:
        assert shown(page, d["W"]) == floats(page.texts(labelled("W") + " text")) == [*weights.flat]
        page.press("ArrowRight")


# Names and notebooks

NAMES = [
    'say "hi"', "it's \\ back\\", "</script><b>", "<!--<script>", "</template>", "$data ${x}",
    "&lt; <title>", 'a xmlns="b"', "重み", "وزن",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text(name, show):
    d = cbd.Diagram(name)
    x = d.input(name + "?", 4)
    with d.group(name):
        y = cbd.sin(x) * d.parameter(name, 1)
    d.output(name + "!", y)
    d.event(name + ".", d.time - 0.5)
    trace = cbd.simulate(d, 2, inputs={name + "?": np.ones(4)}, record=True)
    lesson = Lesson(samples=[[0, 1]], labels=[0], classes=[name])
    page = show(d, trace, depth=0, pictures={name + "?": (2, 2)}, lesson=lesson)
    assert page.js("() => document.title") == name
    assert {name, name + "?", name + "!"} <= set(page.texts("main text"))
    assert page.texts("figcaption") == [name + "?", name + "!"]
    assert page.texts("summary") == page.texts(".control > span") == [name]
    assert page.texts("#event-list button") == [f"{name}. at t = 0.5"]
    assert page.texts(".legend span")[0] == f"{name}![0]"
    assert page.text("#plane small").endswith(name)
    page.click(".box")
    assert page.texts("#trail button") == [name, name]


def test_in_a_notebook_it_runs_inside_a_frame(browser, tmp_path):
    d = cbd.Diagram('"<top>"')
    with d.group("inner"):
        y = d.tick + d.parameter("k", 2)
    d.output("y", y + 1)
    file = tmp_path / "notebook.html"
    cell = cbd.show(d, cbd.simulate(d, 3), depth=0)._repr_html_()
    file.write_text(f'<meta charset="utf-8">{cell}', encoding="utf-8")
    browser.go(file.as_uri())
    browser.enter_frame()
    try:
        browser.settle()
        set_value(browser, "inner/k", 5)
        browser.get(".box", "onclick()")
        assert legend(browser) == ["y = 6"]
        assert browser.texts("#trail button") == [d.name, "inner"]
    finally:
        browser.leave_frame()
    assert not browser.complaints


# Networks


def regions(page):
    """The answer at the plane's corners: top left, top right, bottom left and bottom right."""
    answers = page.js("""() => {
        const {model, offset} = session.data.plane.regions;
        return [...session.snapshot[model].columns.get(offset)];
    }""")
    return np.reshape(answers, (60, 60))[[8, 8, 51, 51], [8, 51, 8, 51]].tolist()


def test_xor_is_learned_unless_the_rate_is_zero(browser, call):
    call(train, "mlp", "--draw", "x.html")
    browser.open(Path("x.html").resolve().as_uri())
    untrained = regions(browser)
    browser.press("End")
    assert regions(browser) == [1, 0, 0, 1] != untrained
    assert len(browser.texts(".regions path")) == 2 and len(browser.texts(".sample")) == 4
    assert browser.texts("#pictures figcaption")[0] == "layer 1/W"
    [errors] = plotted(browser)
    assert errors[-1] < errors[0] / 10
    set_value(browser, "rate", 0)
    assert regions(browser) == untrained
    assert not browser.text("#notice") and not browser.complaints


def test_a_table_keeps_its_units_its_names_and_its_words(browser, call):
    mass = np.linspace(3000, 6000, 40)
    rows = [
        f"{x},{'wet' if i % 2 else 'dry'},{'big' if x > 4500 else 'wee'}"
        for i, x in enumerate(mass)
    ]
    Path("t.csv").write_text("\n".join(["mass,land,size", *rows]), "utf-8")
    call(train, "perceptron", "t.csv", "--target", "size", "-o", "m", "--draw", "t.html")
    browser.open(Path("t.html").resolve().as_uri())
    places = "([all, name]) => [...document.querySelectorAll(all)].map(x => +x.getAttribute(name))"
    axis = np.polyfit(
        browser.js(places, [".across text", "x"]), floats(browser.texts(".across text")), 1
    )
    assert sorted(np.polyval(axis, browser.js(places, [".sample", "cx"]))) == pytest.approx(mass)

    call(run, "m", "3100,wet", "--draw", "r.html")
    browser.open(Path("r.html").resolve().as_uri())
    assert "(wee)" in legend(browser)[0] and browser.get(labelled("land"), "value") == "wet"
    set_value(browser, "mass", 5900)
    assert "(big)" in legend(browser)[0]
    browser.get(labelled("land"), "focus()")
    browser.press("d")
    browser.wait("session.edits.size === 2")
    assert browser.get(labelled("land"), "value") == "dry" and not browser.complaints


def test_a_map_unfolds_by_sample_or_by_epoch_into_the_saved_one(browser, call):
    samples = np.random.default_rng(0).uniform(size=(30, 2))
    np.savetxt("square.csv", samples, delimiter=",", header="x,y", comments="")
    call(train, "som", "square.csv", "--shape", "3x4", "--epochs", 900, "--no-scale",
         "-o", "m", "--draw", "m.html")  # fmt: skip
    browser.open(Path("m.html").resolve().as_uri())
    browser.press("ArrowRight")
    assert browser.get("#step", "value") == "30" and len(plotted(browser)[0]) == 27_000
    browser.click("#epochs")
    browser.press("ArrowRight")
    assert browser.get("#step", "value") == "31"
    browser.press("End")
    assert browser.get(".lattice", "getAttribute('d')").count("L") == 3 * 3 + 2 * 4
    units = browser.js("""() => {
        const grid = session.grid(session.signals[session.data.plane.points]);
        return Array.from({length: 24}, (_, cell) => grid.at(cell));
    }""")
    assert units == pytest.approx(load_model("m").arrays["prototypes"].ravel(), abs=1e-9)
    assert not browser.text("#notice") and not browser.complaints


def test_a_hopfield_network_mends_its_probe_as_the_energy_falls(browser, call):
    call(train, "hopfield", "-o", "m")
    call(run, "m", "##.##/..#../.##../..#../..#.#", "--draw", "h.html")
    browser.open(Path("h.html").resolve().as_uri())
    [energy] = plotted(browser)
    assert len(energy) == 4 and (np.diff(energy) < 0).all()
    browser.click(labelled("p"), 0.1, 0.9)
    browser.wait("step.value === '4' && play.textContent === 'Play'")
    browser.settle()
    state = floats(browser.texts(labelled("state") + " text"))
    assert state == load_model("m").arrays["stored"][0].tolist()
    assert not browser.text("#notice") and not browser.complaints
