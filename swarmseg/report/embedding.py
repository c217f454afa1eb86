"""Pictures as data URIs, each within a number of bytes, which bounds the size of the page."""

import io
import math
from base64 import b64encode
from pathlib import Path

SMALLEST_SIDE = 48


def data_uri(path: Path, allowance: int) -> str:
    """A JPEG picture or a PNG map, scaled down if its file is larger than the allowance."""
    kind = "png" if path.suffix == ".png" else "jpeg"
    content = path.read_bytes()
    if len(content) > allowance:
        content = _shrink(content, kind, allowance)
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _shrink(original: bytes, kind: str, allowance: int) -> bytes:
    from PIL import Image

    # Averaging a map's pixels would show colours that belong to no class.
    resampling = Image.Resampling.NEAREST if kind == "png" else Image.Resampling.BILINEAR
    content, scale = original, 1.0
    while len(content) > allowance:
        scale *= 0.85 * math.sqrt(allowance / len(content))
        with Image.open(io.BytesIO(original)) as image:
            side = max(SMALLEST_SIDE, round(scale * max(image.size)))
            image.thumbnail((side, side), resampling, reducing_gap=1 if kind == "jpeg" else None)
            image.save(buffer := io.BytesIO(), kind)
        content = buffer.getvalue()
        if side == SMALLEST_SIDE:
            break
    return content
