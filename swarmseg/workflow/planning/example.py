"""The example dataset: three of scikit-image's pictures and a generated satellite scene."""

from pathlib import Path

import numpy as np

from swarmseg.core.files import replacing

# Blue, green, red and near-infrared reflectance, times 10,000.
_COVERS = {
    "deep water": (820, 560, 300, 160),
    "shallows": (1150, 1150, 620, 380),
    "sand": (1750, 2100, 2450, 2900),
    "forest": (300, 760, 380, 2700),
    "pasture": (480, 1200, 760, 4300),
    "ripe crop": (800, 1600, 1950, 3300),
    "ploughed": (600, 950, 1300, 1650),
}
_SIDE = 768
_FIELDS = 32, 64
NAMES = ("astronaut.png", "camera.png", "coffee.png", "coast.tif")


def build_example(folder: Path) -> Path:
    """Write the images that `folder` does not have yet."""
    for path in (folder / name for name in NAMES):
        if not path.exists():
            (write_scene if path.suffix == ".tif" else _write_picture)(path)
    return folder


def _write_picture(path: Path) -> None:
    from PIL import Image
    from skimage import data

    with replacing(path) as partial:
        Image.fromarray(getattr(data, path.stem)()).save(partial, compress_level=1)


def write_scene(path: Path) -> None:
    """A coast with fields and forest, in four bands, with nodata beyond the edge of the swath."""
    import rasterio

    rng = np.random.default_rng(7)
    covers, pure = _land_cover(rng), np.array(list(_COVERS.values()))
    # As in real farmland, some fields are on their way to another cover, and hard to tell.
    seasons = np.random.default_rng(8)
    others, shares = seasons.integers(4, 7, _FIELDS), 0.6 * seasons.random(_FIELDS) ** 2
    shares = (shares[_field_indices()] * (covers >= 4))[..., None]
    spectra = (1 - shares) * pure[covers] + shares * pure[others[_field_indices()]]
    light = 1 + 0.09 * _terrain(rng, 0.8) + rng.normal(0, 0.06, (4, _SIDE, _SIDE))
    bands = (np.moveaxis(spectra, 2, 0) * light).astype(np.uint16)
    rows, columns = np.ogrid[:_SIDE, :_SIDE]
    bands[:, 3 * (_SIDE - columns) + rows < 330] = 0
    transform = rasterio.Affine(10, 0, 400_000, 0, -10, 5_900_000)
    with (
        replacing(path) as partial,
        rasterio.open(
            partial, "w", "GTiff", _SIDE, _SIDE, 4, "EPSG:32631", transform, "uint16", nodata=0
        ) as scene,
    ):
        scene.write(bands)
        scene.descriptions = ("blue", "green", "red", "nir")


def _land_cover(rng: np.random.Generator) -> np.ndarray:
    """Each pixel's index in `_COVERS`."""
    height = 0.4 * _terrain(rng, 2.6) + 3 * np.arange(_SIDE) / _SIDE - 0.8
    fields = rng.integers(4, 7, _FIELDS)[_field_indices()]
    land = np.where(_terrain(rng, 2.2) + height > 2, 3, fields)
    return np.select([height < -0.25, height < 0, height < 0.12], [0, 1, 2], land)


def _field_indices() -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's row and column among the fields."""
    rows, columns = np.ogrid[:_SIDE, :_SIDE]
    along, across = (rows + 0.3 * columns) // 44, (columns - 0.3 * rows + _SIDE)
    return along.astype(int), (across + 17 * along).astype(int) // 58


def _terrain(rng: np.random.Generator, smoothness: float) -> np.ndarray:
    """Fractal noise with unit deviation."""
    frequency = np.hypot(np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE))
    spectrum = np.fft.rfft2(rng.normal(size=(_SIDE, _SIDE))) / (frequency + 0.004) ** smoothness
    surface = np.fft.irfft2(spectrum)
    return (surface - surface.mean()) / surface.std()
