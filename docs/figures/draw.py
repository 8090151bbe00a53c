"""Runs the tutorial's code, and saves the latest figure wherever the page shows an image."""

import doctest
import io
import re
from pathlib import Path

import matplotlib
from PIL import Image

DOCS = Path(__file__).parents[1]
IMAGE = re.compile(r"!\[[^]]*\]\((figures/[^)]+)\)")


def save_picture(figure, path):
    """A palette makes the file a third of the size."""
    figure.savefig(full := io.BytesIO(), dpi=110, bbox_inches="tight")
    picture = Image.open(full).convert("RGB")
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main():
    matplotlib.use("agg")
    from matplotlib import pyplot

    parts, names = IMAGE.split((DOCS / "tutorial.md").read_text("utf-8")), {}
    for text, image in zip(parts[::2], parts[1::2], strict=False):
        for example in doctest.DocTestParser().get_examples(text):
            if not example.exc_msg:
                exec(example.source, names)
        if image.endswith(".gif"):
            names["animation"].save(DOCS / image, dpi=80)
        else:
            save_picture(pyplot.gcf(), DOCS / image)
        pyplot.close("all")


if __name__ == "__main__":
    main()
