"""A picture of two covers that have the same colours and differ only in pattern."""

import numpy as np


def hatched(height, width):
    """Return (height, width, 3) bytes, and the classes: 1 is striped, and 2 chequered."""
    rows, columns = np.indices((height, width))
    truth = 1 + (rows // 126 + columns // 126) % 2
    lines = np.where(truth == 1, rows // 3, rows // 6 + columns // 6) % 2
    noise = np.random.default_rng(0).integers(20, size=(height, width, 3))
    return (80 + 70 * lines[..., None] + noise).astype(np.uint8), truth


def points_on(truth, n=20):
    rows, columns = np.random.default_rng(0).integers(truth.shape, size=(n, 2)).T
    return {"row": rows, "column": columns, "class": truth[rows, columns]}
