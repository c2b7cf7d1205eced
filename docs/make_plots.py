"""Regenerate the pictures of docs/plots.md: python docs/make_plots.py"""

from pathlib import Path

from matplotlib.colors import CSS4_COLORS, to_rgb
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits, make_moons
from sklearn.model_selection import train_test_split

from cbd.models import LVQ, SOM, plots

PICTURES = Path(__file__).parent / "pictures"


def save(figure, name):
    """With a palette of 256 colours, the file is a third of the size."""
    path = PICTURES / f"plots_{name}.png"
    figure.savefig(path, dpi=80)
    Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(path)


def classifier(X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    lvq = LVQ(prototypes_per_class=4, random_state=0).fit(X_train, y_train)
    return plots.summary(lvq, X_train, y_train, held_out=(X_test, y_test))


def lattice(X, y):
    som = SOM(shape=(6, 12), topology="hexagonal", random_state=0).fit(X)
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.lattice(som, X, y, ax=left)
    plots.u_matrix(som, X, y, ax=right)
    return figure


def colours_and_digits():
    figure = Figure(figsize=(11, 5.9), layout="constrained")
    left, right = figure.subplots(1, 2)
    names = [name for name in CSS4_COLORS if len(name) <= 6]
    colours = [to_rgb(name) for name in names]
    som = SOM(shape=(8, 8), epochs=200, final_radius=0.5, random_state=0).fit(colours)
    plots.colour_map(som, colours, names=names, ax=left)
    plots.prototype_images(SOM(random_state=0).fit(load_digits().data), ax=right)
    return figure


if __name__ == "__main__":
    moons = make_moons(300, noise=0.25, random_state=0)
    save(classifier(*moons), "lvq")
    save(lattice(*moons), "som")
    save(colours_and_digits(), "maps")
