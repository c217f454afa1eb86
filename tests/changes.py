"""Two dates of a generated landscape, whose change is known pixel by pixel."""

import numpy as np
from scipy import ndimage

COVERS = np.array(["forest", "cleared", "water"])
_SPECTRA = np.array([[300, 500, 350, 3000], [900, 1200, 1500, 2200], [450, 400, 250, 150]])


def in_other_light(pixels, noise=0.05, seed=1):
    """Give (n_bands, height, width) pixels other gains, a slope of haze and some noise."""
    spread = pixels.std(axis=(1, 2), keepdims=True)
    gains, hazes = (
        np.linspace(*ends, len(pixels))[:, None, None] for ends in [(1.3, 0.9), (1, 0.3)]
    )
    haze = hazes * spread * np.linspace(1, 1.5, pixels.shape[2])
    noises = noise * spread * np.random.default_rng(seed).normal(size=pixels.shape)
    return (pixels * gains + haze + noises).round().astype(np.uint16)


def covers(side=120):
    """Return the indices of the covers before and after. 500 pixels of forest are cleared."""
    before = np.zeros((side, side), int)
    before[side // 2 :, : side // 3], before[-side // 4 :, side // 2 :] = 1, 2
    after = before.copy()
    after[10:30, 20:40] = after[40:50, 80:90] = 1
    return before, after


def scene_of(cover):
    texture = np.random.default_rng(0).normal(size=(4, *cover.shape))
    texture = 1 + 0.3 * ndimage.gaussian_filter(texture, (0, 1, 1))
    return (np.moveaxis(_SPECTRA[cover], 2, 0) * texture).astype(np.uint16)


def two_dates(side=120):
    before, after = covers(side)
    return scene_of(before), in_other_light(scene_of(after))


def labels(n=40):
    """Return rows with `before` and `after`: some at random, and two in a clearing."""
    before, after = covers()
    places = [*np.random.default_rng(0).integers(0, 120, (n, 2)).tolist(), (15, 25), (25, 35)]
    return [
        {"row": y, "column": x, "before": COVERS[before[y, x]], "after": COVERS[after[y, x]]}
        for y, x in places
    ]
