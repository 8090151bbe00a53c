"""Runs the tutorial's code, and saves the latest figure wherever the page shows an image."""

import doctest
import io
import re
from pathlib import Path

import matplotlib
from PIL import Image, ImageSequence

DOCS = Path(__file__).parents[1]
IMAGE = re.compile(r"!\[[^]]*\]\((figures/[^)]+)\)")


def save_picture(figure, path):
    """A palette makes the file a third of the size."""
    figure.savefig(full := io.BytesIO(), dpi=110, bbox_inches="tight")
    picture = Image.open(full).convert("RGB")
    picture.quantize(200).save(path, optimize=True)


def save_animation(animation, path):
    """With one palette for all the frames, only what changes is stored. The last one lingers."""
    animation.save(path, dpi=80)
    with Image.open(path) as gif:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
    palette = frames[-1].quantize(32, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [300] * len(rest) + [2500]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def main():
    matplotlib.use("agg")
    from matplotlib import pyplot

    parts, names = IMAGE.split((DOCS / "tutorial.md").read_text("utf-8")), {}
    for text, image in zip(parts[::2], parts[1::2], strict=False):
        for example in doctest.DocTestParser().get_examples(text):
            if not example.exc_msg:
                exec(example.source, names)
        if image.endswith(".gif"):
            save_animation(names["animation"], DOCS / image)
        else:
            save_picture(pyplot.gcf(), DOCS / image)
        pyplot.close("all")


if __name__ == "__main__":
    main()
