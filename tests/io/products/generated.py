"""Small products of one planted ground, with the names and side files that downloads have."""

import math
import shutil

import numpy as np
from PIL import Image
from rasterio.control import GroundControlPoint

from tests.io.readers.helpers import UTM, grid, write

SIDE = 96
# Water, forest, crop and soil.
REFLECTANCE = {
    "blue": [0.04, 0.025, 0.05, 0.11],
    "green": [0.035, 0.045, 0.09, 0.15],
    "red": [0.025, 0.03, 0.06, 0.2],
    "rededge1": [0.022, 0.07, 0.13, 0.22],
    "rededge2": [0.02, 0.2, 0.35, 0.24],
    "rededge3": [0.02, 0.24, 0.45, 0.25],
    "nir": [0.018, 0.26, 0.48, 0.27],
    "nir08": [0.018, 0.27, 0.49, 0.28],
    "swir1": [0.015, 0.12, 0.22, 0.38],
    "swir2": [0.014, 0.055, 0.11, 0.33],
}
ROWS, COLUMNS = np.indices((SIDE, SIDE))
COVERS = (ROWS // 24 + COLUMNS // 24) % 4
CLOUD = (ROWS // 12 == 2) & (COLUMNS // 24 == 1)
SHADOW = (ROWS // 12 == 5) & (COLUMNS // 24 == 2)
FILL = COLUMNS >= SIDE - 12
CLEAR = ~(CLOUD | SHADOW | FILL)

SENTINEL_2 = {"B01": "", "B02": "blue", "B03": "green", "B04": "red", "B05": "rededge1"}
SENTINEL_2 |= {"B06": "rededge2", "B07": "rededge3", "B08": "nir", "B8A": "nir08", "B09": ""}
SENTINEL_2 |= {"B10": "", "B11": "swir1", "B12": "swir2"}
METRES = dict.fromkeys(SENTINEL_2, 20) | dict.fromkeys(["B01", "B09", "B10"], 60)
METRES |= dict.fromkeys(["B02", "B03", "B04", "B08"], 10)
OLI = dict(enumerate(["", "blue", "green", "red", "nir", "swir1", "swir2", "", "", "", ""], 1))
ETM = dict(enumerate(["blue", "green", "red", "nir", "swir1", "", "swir2", ""], 1))
JP2 = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}


def reflectance(role, cloudy=True):
    """A band without a role holds something other than the ground, and much of it."""
    rng = np.random.default_rng(list(role.encode()) or 0)
    if not role:
        return rng.uniform(0.05, 0.9, COVERS.shape)
    values = np.take(REFLECTANCE[role], COVERS) + rng.uniform(-0.004, 0.004, COVERS.shape)
    return np.select([CLOUD & cloudy, SHADOW & cloudy], [values + 0.6, values / 3], values)


def stored(role, gain=1e-4, offset=0.0, fill=0, dtype=np.uint16, cloudy=True):
    values = np.rint((reflectance(role, cloudy) - offset) / gain)
    return np.where(FILL, fill, values).astype(dtype)


def flags(clear, cloud, shadow, fill, dtype=np.uint8):
    return np.select([FILL, CLOUD, SHADOW], [fill, cloud, shadow], clear).astype(dtype)


def four_covers():
    return np.stack([reflectance(role, False) for role in ("blue", "green", "red", "nir")])


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), "teal").save(path)


def packed(folder, form, flat=False):
    """`form` is `zip`, `tar` or `gztar`. The folder is taken away."""
    places = (folder, ".") if flat else (folder.parent, folder.name)
    archive = shutil.make_archive(str(folder), form, *places)
    shutil.rmtree(folder)
    return folder.with_name(archive.rpartition("/")[2])


def sentinel2(parent, level="L2A", baseline="0509"):
    name = f"S2B_MSI{level}_20200704T100031_N{baseline}_R122_T33TVM_20200704T121212.SAFE"
    granule = parent / name / "GRANULE" / f"{level}_T33TVM_A017373_20200704T100030"
    offset, tile = -0.1 * (baseline >= "0400"), "T33TVM_20200704T100031"

    def put(path, pixels, metres):
        write(
            granule / path,
            pixels[..., :: metres // 10, :: metres // 10],
            transform=grid(metres),
            **JP2,
        )

    for band, role in SENTINEL_2.items():
        pixels = stored(role, offset=offset)
        if level == "L1C":
            put(f"IMG_DATA/{tile}_{band}.jp2", pixels, METRES[band])
        elif band != "B10":
            for metres in {10} if band == "B08" else {METRES[band], 60}:
                put(f"IMG_DATA/R{metres}m/{tile}_{band}_{metres}m.jp2", pixels, metres)
    colours = np.ones((3, SIDE, SIDE), np.uint8)
    if level == "L1C":
        put(f"IMG_DATA/{tile}_TCI.jp2", colours, 10)
    else:
        put(f"IMG_DATA/R20m/{tile}_SCL_20m.jp2", flags(4, 9, 3, 0), 20)
        put(f"IMG_DATA/R10m/{tile}_TCI_10m.jp2", colours, 10)
        put(f"IMG_DATA/R10m/{tile}_AOT_10m.jp2", stored(""), 10)
    put("QI_DATA/MSK_CLASSI_B00.jp2", np.uint8([CLOUD, SHADOW, COVERS == 0]), 60)
    for other in "MSK_DETFOO_B02", "MSK_DETFOO_B03", f"{tile}_PVI":
        put(f"QI_DATA/{other}.jp2", colours[0], 60)
    for other in "HTML/banner_1.png", "HTML/star_bg.jpg", name.replace(".SAFE", "-ql.jpg"):
        picture(parent / name / other)
    prefix, tag = ("BOA_", "BOA_ADD_OFFSET") if level == "L2A" else ("", "RADIO_ADD_OFFSET")
    offsets = "".join(f'<{tag} band_id="{i}">-1000</{tag}>' for i in range(13 if offset else 0))
    (parent / name / f"MTD_MSI{level}.xml").write_text(
        '<n1:User_Product xmlns:n1="urn:psd"><n1:General_Info><Product_Image_Characteristics>'
        "<AOT_QUANTIFICATION_VALUE>1000</AOT_QUANTIFICATION_VALUE>"
        f'<{prefix}QUANTIFICATION_VALUE unit="none">10000</{prefix}QUANTIFICATION_VALUE>{offsets}'
        "</Product_Image_Characteristics></n1:General_Info></n1:User_Product>"
    )
    return parent / name


def _mtl_group(name, gain, offset):
    lines = [f"    REFLECTANCE_MULT_BAND_{n} = {gain:.4E}" for n in range(1, 10)]
    lines += [f"    REFLECTANCE_ADD_BAND_{n} = {offset:.6f}" for n in range(1, 10)]
    return "\n".join([f"  GROUP = {name}", *lines, f"  END_GROUP = {name}\n"])


def _landsat_side_files(folder):
    qa = flags(21824, 22280, 23888, 1, np.uint16)
    write(folder / f"{folder.name}_QA_PIXEL.TIF", qa, transform=grid(30), nodata=1)
    for other in "QA_RADSAT", "SAA", "VZA":
        write(folder / f"{folder.name}_{other}.TIF", stored(""), transform=grid(30))
    for other in "_thumb_small.jpeg", ".jpg", "_QB.png":
        picture(folder / f"{folder.name}{other}")


def landsat(parent, satellite="LC08", level=2):
    name = f"{satellite}_{'L2SP' if level == 2 else 'L1TP'}_190028_20200704_20200913_02_T1"
    is_oli, sun = satellite.startswith("LC"), math.sin(math.radians(58))
    gain, offset, dtype = (2e-5, -0.1, np.uint16) if is_oli else (3e-3, -0.009, np.uint8)
    for number, role in (OLI if is_oli else ETM).items():
        path, is_thermal = parent / name / name, number == (10 if is_oli else 6)
        if level == 1:
            pixels, metres = stored(role, gain / sun, offset / sun, dtype=dtype), 30
            if number == 8:
                pixels, metres = np.kron(pixels, np.ones((2, 2), dtype)), 15
            write(path.with_name(f"{name}_B{number}.TIF"), pixels, transform=grid(metres))
        elif is_thermal:
            gappy = stored("") * (ROWS > 24)
            write(path.with_name(f"{name}_ST_B{number}.TIF"), gappy, transform=grid(30), nodata=0)
        elif number < 8:
            pixels = stored(role, 2.75e-5, -0.2)
            write(path.with_name(f"{name}_SR_B{number}.TIF"), pixels, transform=grid(30), nodata=0)
    _landsat_side_files(parent / name)
    (parent / name / f"{name}_MTL.txt").write_text(
        "GROUP = LANDSAT_METADATA_FILE\n    SUN_ELEVATION = 58.00000000\n"
        + _mtl_group("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", 2.75e-5, -0.2) * (level == 2)
        + _mtl_group("LEVEL1_RADIOMETRIC_RESCALING", gain, offset)
    )
    return parent / name


def ard(parent):
    folder = parent / "LC08_CU_012009_20200704_20210504_02"
    for number in range(1, 8):
        for level, role in ("SR", OLI[number]), ("TOA", ""):
            path = folder / f"{folder.name}_{level}_B{number}.TIF"
            write(path, stored(role, 2.75e-5, -0.2), transform=grid(30))
    write(folder / f"{folder.name}_BT_B10.TIF", stored(""), transform=grid(30))
    _landsat_side_files(folder)
    return folder


def hls(parent, kind="S30"):
    folder = parent / f"HLS.{kind}.T33TVM.2020186T100031.v2.0"
    bands = {f"B{number:02}": role for number, role in OLI.items() if number != 8}
    if kind == "S30":
        bands = SENTINEL_2 | {"B08": "nir08", "B8A": "nir"}
    layers = {band: stored(role, fill=-9999, dtype=np.int16) for band, role in bands.items()}
    for name, pixels in (layers | {"Fmask": flags(64, 66, 72, 255), "SAA": stored("")}).items():
        write(folder / f"{folder.name}.{name}.tif", pixels, transform=grid(30))
    picture(folder / f"{folder.name}.jpg")
    return folder


def planetscope(parent, n_bands=4, is_radiance=False):
    start, roles = parent / "order" / "PSScene", ["blue", "green", "red", "nir"]
    scene, eight = "20200704_093015_12_2262_3B", "_8b" * (n_bands == 8)
    if n_bands == 8:
        roles = ["", "blue", "green", "green", "red", "red", "rededge1", "nir"]
    gains = [2e-5 + 1e-6 * band if is_radiance else 1e-4 for band in range(n_bands)]
    pixels = np.stack([stored(role, gain) for role, gain in zip(roles, gains, strict=True)])
    name = f"{scene}_AnalyticMS{'' if is_radiance else '_SR'}{eight}_clip.tif"
    write(start / name, pixels, transform=grid(3))
    masks = np.uint8([CLEAR, COVERS == 0, SHADOW, 0 * ROWS, 0 * ROWS, CLOUD, 0 * ROWS + 90, FILL])
    write(start / f"{scene}_udm2_clip.tif", masks, transform=grid(3))
    write(start / f"{scene}_AnalyticMS_DN_udm_clip.tif", masks[-1], transform=grid(3))
    listed = "".join(
        f"<ps:reflectanceCoefficient>{2e-5 + 1e-6 * band}</ps:reflectanceCoefficient>"
        for band in range(n_bands)
    )
    (start / f"{scene}_AnalyticMS{eight}_metadata_clip.xml").write_text(
        f'<ps:EarthObservation xmlns:ps="urn:ps">{listed}</ps:EarthObservation>'
    )
    return parent / "order"


def sentinel1(parent):
    folder = parent / "S1A_IW_GRDH_1SDV_20200704T051002_20200704T051027_033301_03DB2F_8A1C.SAFE"
    corners = [
        GroundControlPoint(y, x, 5e5 + 10 * x, 4e6 - 10 * y) for y in (0, 96) for x in (0, 96)
    ]
    for number, (band, role) in enumerate([("vv", "nir"), ("vh", "swir1")], 1):
        name = f"s1a-iw-grd-{band}-20200704t051002-20200704t051027-033301-03db2f-00{number}.tiff"
        pixels = stored(role, 1e-3, cloudy=False)
        write(folder / "measurement" / name, pixels, transform=None, gcps=corners, crs=UTM)
    for other in "quick-look.png", "thumbnail.png", "icons/logo.png":
        picture(folder / "preview" / other)
    return folder


def same_classes(labels, covers, where):
    """Whether each cover has a class of its own where it should, and the rest has none."""
    pairs = set(zip(labels[where].tolist(), covers[where].tolist(), strict=True))
    one_to_one = len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
    return one_to_one and np.array_equal(labels > 0, where)
