"""How soon a page answers a slider: python benchmarks/slider.py

It drags kp on a PID loop of 10,000 steps, in Chromium. The time runs from the slider's event until
the whole run is computed, plotted and laid out. It needs Playwright, and chromium on PATH.
"""

import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import cbd

STEPS = 10_000
MOVES = 60
TARGET = 50  # milliseconds
DRAG = """async (moves) => {
    const slider = document.querySelector("[aria-label=kp]");
    const times = [];
    for (let move = 0; move < moves; move++) {
        await new Promise((resume) => setTimeout(resume, 50));
        const began = performance.now();
        slider.value = 2 + (6 * move) / moves;
        slider.dispatchEvent(new Event("input"));
        while (side.ariaBusy === "true") {
            await new Promise((resume) => {
                const observer = new MutationObserver(() => resume(observer.disconnect()));
                observer.observe(side, {attributes: true});
            });
        }
        document.body.getBoundingClientRect();
        times.push(performance.now() - began);
    }
    return times;
}"""


def pid_loop() -> cbd.Diagram:
    d = cbd.Diagram("PID loop")
    position = d.output("position", d.integrator("position"))
    gains = d.parameter("kp", 4), d.parameter("ki", 2), d.parameter("kd", 0.5)
    force = cbd.saturation(cbd.pid(cbd.step(d, at=1) - position, *gains), -3, 3)
    position.derivative = cbd.transfer_function(force, [2], [1, 2])
    return d


def measure() -> list[float]:
    d = pid_loop()
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = Path(folder, "pid.html")
        cbd.draw(d, page, cbd.simulate(d, STEPS, dt=0.001))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(offline=True)
        tab.goto(page.as_uri())
        tab.wait_for_selector("#side[aria-busy=false]")
        tab.wait_for_timeout(1000)  # for the hand to reach the slider
        return tab.evaluate(DRAG, MOVES)


if __name__ == "__main__":
    times = measure()
    print(f"A slider on a PID loop of {STEPS:,} steps, moved {MOVES} times:")
    print(f"first {times[0]:.0f} ms, median {median(times):.0f} ms, slowest {max(times):.0f} ms")
    print(f"{sum(time <= TARGET for time in times)} moves were answered within {TARGET} ms.")
    sys.exit(median(times) > TARGET)
