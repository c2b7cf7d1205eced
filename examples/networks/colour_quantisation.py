"""A 4x4 self-organising map reduces an image to 16 colours, with like colours side by side.

python colour_quantisation.py [IMAGE]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from sklearn.cluster import KMeans

from cbd.models import SOM


def sunset():
    """A picture to use when none is given: rows by columns by red, green and blue."""
    down, across = np.mgrid[0:1:240j, 0:1.5:360j][..., None]
    sky = (1 - down / 0.7) * [40, 60, 150] + down / 0.7 * [255, 150, 60]
    glow = np.exp(-((across - 1) ** 2 + (down - 0.5) ** 2) / 0.02)
    image = (1 - glow) * sky + glow * [255, 250, 190]
    hills = down > 0.65 + 0.06 * np.sin(6 * across)
    return np.where(hills, (1.3 - down) * [60, 190, 90], image).clip(0, 255)


if len(sys.argv) > 1:
    with Image.open(sys.argv[1]) as file:
        image = np.asarray(ImageOps.exif_transpose(file).convert("RGB"), dtype=float)
else:
    image = sunset()
pixels = image.reshape(-1, 3)
sample = np.random.default_rng(0).choice(pixels, 10_000)

# A small last radius frees each unit from its neighbours, to settle among its own colours.
som = SOM(shape=(4, 4), final_radius=0.1, random_state=0).fit(sample)
reduced = som.weights_[som.predict(pixels)].reshape(image.shape)

error = som.quantisation_error(pixels)
kmeans = KMeans(16, random_state=0).fit(sample)
best = kmeans.transform(pixels).min(axis=1).mean()
print(f"Mean distance from a pixel to its colour: {error:.2f}, and {best:.2f} for k-means.")
print(f"Ratio: {error / best:.3f}")

figure = Figure((11, 3.3), dpi=150, layout="constrained")
pictures = {"Original": image, "16 colours": reduced, "The map": som.weights_.reshape(4, 4, 3)}
ratio = image.shape[1] / image.shape[0]
panels = figure.subplots(1, 3, width_ratios=[ratio, ratio, 1])
for axes, (title, picture) in zip(panels, pictures.items(), strict=True):
    axes.imshow(picture.clip(0, 255) / 255)
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig("colour_quantisation.png")
print("Saved colour_quantisation.png.")
