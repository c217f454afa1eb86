"""Inputs of any size, grown from one small raster. They are kept, and made only once."""

import shutil
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
import rasterio.warp
from PIL import Image
from rasterio.windows import Window
from skimage import data

from swarmseg.core.files import replacing, write_json
from swarmseg.workflow.planning.example import write_scene

PATCH = 512
NODATA = 0
FEW_BANDS = 16
DEFLATE = {"compress": "deflate", "predictor": 2, "zlevel": 1, "num_threads": "all_cpus"}
_CHANGED = np.s_[:, 100:160, 100:160]  # of each block of a later date
KEPT = Path(tempfile.gettempdir(), "swarmseg-benchmarks")


class Inputs:
    def __init__(self, source: Path | None) -> None:
        self.folder = KEPT / (source.stem if source else "example")
        self.source = source.absolute() if source else self.folder / "source.tif"
        if not self.source.exists():
            write_scene(self.source)

    def scene(self, side: int, strips: bool = False) -> Path:
        """Random crops of the source, flipped and rescaled, so that nothing repeats exactly.

        The top left corner is nodata, like the edge of a satellite's swath.
        """
        path = self.folder / f"scene-{side}{'-strips' * strips}.tif"
        if path.exists():
            return path
        with rasterio.open(self.source) as small:
            source, crs, transform = small.read(), small.crs, small.transform
        layout = {} if strips else {"tiled": True, "blockxsize": PATCH, "blockysize": PATCH}
        rng = np.random.default_rng(0)
        with replacing(path) as partial, rasterio.open(
            partial, "w", "GTiff", side, side, len(source), crs, transform, source.dtype, NODATA,
            photometric="minisblack", bigtiff="if_safer", **DEFLATE, **layout,
        ) as scene:  # fmt: skip
            for top in range(0, side, PATCH):
                patches = [_random_patch(source, rng) for _ in range(0, side, PATCH)]
                band = np.concatenate(patches, axis=2)[:, : side - top, :side]
                rows, columns = np.ogrid[top : top + band.shape[1], :side]
                band[:, rows + 2 * columns < side // 2] = NODATA
                scene.write(band, window=Window(0, top, side, band.shape[1]))
        return path

    def mosaic(self, side: int, across: int) -> Path:
        """A VRT that repeats a scene `across` times each way."""
        scene, path = self.scene(side), self.folder / f"mosaic-{side}x{across}.vrt"
        with rasterio.open(scene) as opened:
            count, kind = (
                opened.count,
                rasterio.dtypes.typename_fwd[rasterio.dtypes.dtype_rev[opened.dtypes[0]]],
            )
        size = f'xSize="{side}" ySize="{side}"'
        bands = "".join(
            f'<VRTRasterBand dataType="{kind}" band="{band}"><NoDataValue>{NODATA}</NoDataValue>'
            + "".join(
                f'<SimpleSource><SourceFilename relativeToVRT="1">{scene.name}</SourceFilename>'
                f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
                f'<DstRect xOff="{column * side}" yOff="{row * side}" {size}/></SimpleSource>'
                for row, column in np.ndindex(across, across)
            )
            + "</VRTRasterBand>"
            for band in range(1, count + 1)
        )
        whole = side * across
        path.write_text(
            f'<VRTDataset rasterXSize="{whole}" rasterYSize="{whole}">{bands}</VRTDataset>'
        )
        return path

    def pieces(self, side: int) -> Path:
        """A folder with a scene's four quarters, which overlap by a tenth."""
        folder, size = self.folder / f"pieces-{side}", side * 11 // 20
        with rasterio.open(self.scene(side)) as scene:
            for index, (top, left) in enumerate(product((0, side - size), repeat=2)):
                window = Window(left, top, size, size)
                place = {"width": size, "height": size, "transform": scene.window_transform(window)}
                self._copy(scene, folder / f"{'abcd'[index]}.tif", scene.indexes, window, **place)
        return folder

    def dates(self, side: int, count: int) -> Path:
        """A folder with dates of one scene. Each has its own light, and a tenth of it is hidden."""
        folder, rng = self.folder / f"dates-{side}x{count}", np.random.default_rng(0)
        with rasterio.open(self.scene(side)) as scene:
            pixels, profile = scene.read(), scene.profile | DEFLATE | {"photometric": "minisblack"}
        for path in (folder / f"{index}.tif" for index in range(count)):
            gain, top = rng.uniform(0.8, 1), rng.integers(side)
            if not path.exists():
                date = (pixels * gain).astype(pixels.dtype)
                date[:, top : top + side // 10] = NODATA
                with replacing(path) as partial, rasterio.open(partial, "w", **profile) as file:
                    file.write(date)
        return folder

    def two_dates(self, side: int, shift: float = 0) -> Path:
        """A folder with a scene and a later date of it, which is shifted by some pixels."""
        scene = self.scene(side)
        folder = scene.with_name(f"{scene.stem}-shifted-{shift:g}")
        if (folder / "after.tif").exists():
            return folder
        folder.mkdir(exist_ok=True)
        (folder / "before.tif").unlink(missing_ok=True)
        (folder / "before.tif").symlink_to(scene)
        rng, (whole, part) = np.random.default_rng(0), divmod(shift, 1)
        with (
            rasterio.open(scene) as before,
            replacing(folder / "after.tif") as partial,
            rasterio.open(partial, "w", **before.profile, predictor=2, bigtiff="if_safer") as after,
        ):
            for top in range(0, before.height, PATCH):
                window = Window(0, top, before.width, min(PATCH, before.height - top))
                stored = np.roll(before.read(window=window), int(whole), axis=2)
                values = stored * np.float32(1 - part) + np.roll(stored, 1, axis=2) * np.float32(
                    part
                )
                for left in range(0, before.width, PATCH):
                    square = values[..., left : left + PATCH][_CHANGED]
                    square[:] = square[::-1].copy()
                values = 0.9 * values + rng.integers(100, 120, values.shape, np.uint8)
                after.write(
                    np.where(stored == NODATA, NODATA, values).astype(stored.dtype), window=window
                )
        return folder

    def band_files(self, side: int) -> Path:
        """A folder with a scene as one file for each band."""
        folder = self.folder / f"bands-{side}"
        with rasterio.open(self.scene(side)) as scene:
            for band in scene.indexes:
                self._copy(scene, folder / f"scene_B{band}.tif", [band], None, count=1)
        return folder

    def archive(self, side: int, kind: str) -> Path:
        """Those files as `zip` or `gztar`."""
        stem = self.folder / kind / f"scene-{side}"
        if not (found := list(stem.parent.glob(f"{stem.name}.*"))):
            found = [Path(shutil.make_archive(str(stem), kind, self.band_files(side)))]
        return found[0]

    def zones(self, side: int) -> Path:
        """Nine discs that cover half of a scene."""
        path = self.folder / f"zones-{side}.geojson"
        turn = np.exp(2j * np.pi * np.append(np.arange(256), 0) / 256) * 0.4
        features = []
        for row, column in np.ndindex(3, 3):
            ring = (complex(column + 0.5, row + 0.5) + turn) * side / 3
            outline = np.transpose(self._in_degrees(side, ring.real, ring.imag)).tolist()
            geometry = {"type": "Polygon", "coordinates": [outline]}
            features.append({"type": "Feature", "properties": {}, "geometry": geometry})
        write_json(path, {"type": "FeatureCollection", "features": features})
        return path

    def points(self, side: int, n: int = 400) -> Path:
        """Field points in eight classes, by the brightness of the last band."""
        path = self.folder / f"points-{side}-{n}.csv"
        columns, rows = np.random.default_rng(0).integers(side // 4, side, (2, n))
        with rasterio.open(self.scene(side)) as scene:
            ranks = scene.read(scene.count)[rows, columns].argsort().argsort()
        degrees = self._in_degrees(side, columns + 0.5, rows + 0.5)
        table = np.column_stack([*degrees, rows, columns, 1 + 8 * ranks // n])
        np.savetxt(
            path, table, "%.8f,%.8f,%d,%d,%d", header="lon,lat,row,column,class", comments=""
        )
        return path

    def _in_degrees(self, side: int, columns: np.ndarray, rows: np.ndarray) -> tuple:
        with rasterio.open(self.scene(side)) as scene:
            return rasterio.warp.transform(scene.crs, 4326, *scene.transform * (columns, rows))

    @staticmethod
    def _copy(scene, path: Path, bands, window: Window | None, **changes) -> None:
        if not path.exists():
            profile = scene.profile | DEFLATE | {"photometric": "minisblack"} | changes
            with replacing(path) as partial, rasterio.open(partial, "w", **profile) as copy:
                copy.write(scene.read(bands, window=window))

    def cube(self, side: int, n_bands: int = 200) -> Path:
        """A scene's spectra, interpolated to more bands, with noise. A few bands are deflated."""
        path = self.folder / f"cube-{side}x{n_bands}.tif"
        if path.exists():
            return path
        rng = np.random.default_rng(0)
        with rasterio.open(self.scene(side)) as scene, replacing(path) as partial:
            places = np.linspace(0, scene.count - 1, n_bands)
            mixing = (1 - abs(places[:, None] - np.arange(scene.count))).clip(0).astype(np.float32)
            profile = scene.profile | {"count": n_bands, "dtype": "uint16", "compress": None}
            profile |= {"blockxsize": 128, "blockysize": 128, "bigtiff": "if_safer"}
            if n_bands <= FEW_BANDS:
                profile |= {"blockxsize": PATCH, "blockysize": PATCH, **DEFLATE}
            with rasterio.open(partial, "w", **profile) as cube:
                for _, window in cube.block_windows():
                    pixels = scene.read(window=window)
                    spectra = np.tensordot(mixing, pixels, 1)
                    spectra *= 1 + 0.02 * rng.standard_normal(spectra.shape, np.float32)
                    cube.write(
                        (spectra.clip(1, 65535) * pixels.all(axis=0)).astype(np.uint16),
                        window=window,
                    )
        return path

    def photos(self, count: int) -> Path:
        """JPEGs of 481 x 321: crops of scikit-image's pictures, each with its own tint."""
        folder = KEPT / f"photos-{count}"
        if len(list(folder.glob("*.jpg"))) == count:
            return folder
        folder.mkdir(parents=True, exist_ok=True)
        pictures = [data.astronaut(), data.coffee(), data.rocket(), data.immunohistochemistry()]
        rng = np.random.default_rng(0)
        for number in range(count):
            picture = pictures[number % len(pictures)]
            top, left = rng.integers(np.subtract(picture.shape[:2], (321, 481)) + 1)
            crop = picture[top : top + 321, left : left + 481] * rng.uniform(0.7, 1, 3)
            Image.fromarray(crop.astype(np.uint8)).save(folder / f"{number:05}.jpg", quality=90)
        return folder


def _random_patch(source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    bands, height, width = source.shape
    top, left = rng.integers(height - PATCH + 1), rng.integers(width - PATCH + 1)
    crop = source[:, top : top + PATCH, left : left + PATCH]
    crop = crop[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    gain = rng.normal(1, 0.03, (bands, 1, 1)).astype(np.float32)
    scaled = np.clip(crop * gain, 1, np.iinfo(source.dtype).max).astype(source.dtype)
    return np.where(crop.any(axis=0), scaled, NODATA).astype(source.dtype)
