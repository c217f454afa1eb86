"""Named bundles of settings. A setting that the user gives wins over the preset's."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "none": {},
    # Brightness has most of a scene's variance but says little about cover, hence the whitening.
    "landcover": {
        "compress": True,
        "scale": "zscore",
        "components": 8,
        "whitening": 0.7,
        "smoothing": 1,
        "refinement": "mixture",
    },
    # The components are those of each date.
    "change": {"components": 6, "whitening": 0.7, "smoothing": 1},
    # Many colours, so that no edge is missed and neighbouring objects seldom end in one class.
    "photo": {
        "clusters": 24,
        "denoise": "edge-preserving",
        "denoise_size": 5,
        "colour_space": "auto",
        "merge": 250,
    },
}
