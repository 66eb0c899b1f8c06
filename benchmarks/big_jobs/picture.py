"""Pillow: blur a picture of n pixels, and save it as PNG."""

import io

import numpy as np
from PIL import Image, ImageFilter

from perfmodels.calibration import kernel

SIZE = 18_000_041


def setup(n):
    side = int(n**0.5) + 1
    return (Image.fromarray(np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)),)


@kernel(setup=setup)
def job(picture):
    picture.filter(ImageFilter.GaussianBlur(3)).save(io.BytesIO(), "PNG")
