"""Regenerate the gallery in docs/gallery: python docs/make_gallery.py

The pictures of the pages need Playwright and a Chromium on PATH. Without them, they stay as they
are.
"""

import shutil
from html import escape
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import cbd
from cbd.formats.tables import write_table
from cbd.models import kunzle
from cbd.models.scripts import run, train

GALLERY = Path(__file__).parent / "gallery"
INDEX = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Diagrams that run</title>
<style>
:root {{ color-scheme: light dark; font-family: Helvetica, Arial, sans-serif; }}
body {{ max-width: 75rem; margin: auto; padding: 1rem; }}
main {{ display: grid; gap: 2rem; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); }}
h2 {{ margin: .5rem 0 0; font-size: 1.2rem; }}
img {{ width: 100%; border: 1px solid #8888; border-radius: .4rem; }}
</style>
<h1>Diagrams that run</h1>
<p>Each page is one file, which computes its diagram in your browser.</p>
<main>
{cards}
</main>
</html>
"""
CARD = """<section>
<a href="{name}.html"><img src="{name}.png" alt=""><h2>{title}</h2></a>
<p>{task}</p>
</section>"""


def kunzles_memory(page):
    patterns = np.array([kunzle.P1, kunzle.P2])
    d = kunzle.recall(patterns.T @ patterns)
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", kunzle.PROBE))
    cbd.draw(d, page, trace, pictures={"I": (2, 2), "O": (2, 2)})


def hopfield(page):
    with TemporaryDirectory() as folder:
        model = str(Path(folder, "letters.model"))
        train.main(["hopfield", "-o", model])
        run.main([model, "##.##/..#../.##../..#.#/#.#..", "--draw", str(page)])


def xor(page):
    train.main(["mlp", "--hidden", "4", "--set", "activation=tanh", "--epochs", "300",
                "--draw", str(page)])  # fmt: skip


def ring_map(page):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 200)
    ring = rng.uniform(0.6, 1, 200) * np.array([np.cos(angles), np.sin(angles)])
    with TemporaryDirectory() as folder:
        table = str(Path(folder, "ring.csv"))
        write_table(table, ["x", "y"], ring.T.round(3).tolist())
        settings = ["--shape", "8x8", "--epochs", "10", "--set", "init=sample", "--no-scale"]
        train.main(["som", table, *settings, "--draw", str(page)])


def pid_loop():
    d = cbd.Diagram("PID loop")
    position = d.output("position", d.integrator("position"))
    goal = d.output("goal", cbd.step(d, at=1))
    gains = d.parameter("kp", 4), d.parameter("ki", 2), d.parameter("kd", 0.5)
    force = cbd.saturation(cbd.pid((goal - position).named("error"), *gains), -3, 3).named("force")
    position.derivative = cbd.transfer_function(force, [2], [1, 2]).named("speed")
    return d


def pid(page):
    d = pid_loop()
    cbd.draw(d, page, cbd.simulate(d, until=10, dt=0.02))


def ball(page):
    d = cbd.Diagram("Bouncing ball")
    height = d.output("height", d.integrator("height", initial=d.parameter("drop", 10)))
    speed = d.integrator("speed")
    height.derivative = speed
    speed.derivative = -d.parameter("g", 9.81)
    d.event("bounce", height, "falling", reset={speed: -d.parameter("spring", 0.8) * speed})
    cbd.draw(d, page, cbd.simulate(d, until=8, dt=0.02))


# By name: what makes it, its title, and something to try.
PAGES = {
    "kunzle": (kunzles_memory, "Kunzle's memory", "Flip a pixel, and follow it through each sum."),
    "hopfield": (hopfield, "A Hopfield network", "Scribble on p, and watch the letter mend."),
    "xor": (xor, "Learning XOR", "Press Play. Then change the rate, and see if it still learns."),
    "map": (ring_map, "A self-organising map", "Press Play. Then make the radius small."),
    "pid": (pid, "A PID loop", "Drag the gains, and try to lose the overshoot."),
    "ball": (ball, "A bouncing ball", "Lower the spring until the bounces pile up."),
}


def photograph(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": 1200, "height": 760}, offline=True)
        for name in PAGES:
            tab.goto((GALLERY / f"{name}.html").resolve().as_uri())
            tab.wait_for_selector("#side[aria-busy=false]")
            tab.keyboard.press("End")
            if name == "pid":
                tab.get_by_label("ki", exact=True).fill("0.2")
            tab.wait_for_selector("#side[aria-busy=false]")
            picture = Image.open(BytesIO(tab.screenshot())).convert("RGB")
            picture.quantize(64, Image.Quantize.FASTOCTREE).save(GALLERY / f"{name}.png")


def make_pages(folder):
    cards = []
    for name, (make, title, task) in PAGES.items():
        make(folder / f"{name}.html")
        cards.append(CARD.format(name=name, title=escape(title), task=escape(task)))
    (folder / "index.html").write_text(INDEX.format(cards="\n".join(cards)), encoding="utf-8")


if __name__ == "__main__":
    GALLERY.mkdir(exist_ok=True)
    make_pages(GALLERY)
    if find_spec("playwright") and (chromium := shutil.which("chromium")):
        photograph(chromium)
