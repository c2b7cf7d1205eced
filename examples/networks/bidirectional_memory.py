"""A bidirectional associative memory (BAM): x calls up y through W, and y mends x through W'."""

import numpy as np
from matplotlib.figure import Figure

import cbd
from cbd.models import heteroassociator, kunzle

LETTERS = np.array([kunzle.A, [1, 1, 1, 1, -1, -1, 1, -1, -1, 1, -1, -1, 1, 1, 1]])  # A and C
CODES = np.array([[1, -1, 1, -1], [1, 1, -1, -1]])

learning = heteroassociator.training(inputs=15, outputs=4)
weights = cbd.simulate(learning, inputs={"p": LETTERS, "t": CODES}).final["W"]

d = cbd.Diagram("bidirectional associative memory")
w = d.constant(weights, "W").as_weight()
x = d.output("x", d.delay("x", initial=d.input("p", 15)))
y = d.output("y", cbd.hardlimit(w @ x))
x.next = cbd.hardlimit(y @ w)
cbd.draw(d, "bidirectional_memory.svg")

figure = Figure((5, 4.5), dpi=150, layout="constrained")
for row, name, letter in zip(figure.subplots(2, 3), "AC", LETTERS, strict=True):
    damaged = letter.copy()
    damaged[[0, 4, 9]] *= -1  # flip three pixels
    trace = cbd.simulate(d, steps=3, inputs={"p": damaged})
    print(f"Wrong pixels in {name}, of 3 at first: {np.sum(trace['x'][-1] != letter)}")
    pictures = {
        f"damaged {name}": damaged.reshape(5, 3),
        "its code, y": trace["y"][-1].reshape(4, 1),
        "mended": trace["x"][-1].reshape(5, 3),
    }
    for axes, (title, pixels) in zip(row, pictures.items(), strict=True):
        axes.imshow(pixels, "gray_r", vmin=-1, vmax=1)
        axes.set(title=title, xticks=[], yticks=[])
figure.savefig("bidirectional_memory.png")
print("Saved bidirectional_memory.png and bidirectional_memory.svg.")
