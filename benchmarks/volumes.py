"""Volumes: time and memory beside scikit-learn, Dice under bias, and tissues. Prints Markdown."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import click
import nibabel
import numpy as np
from measuring import PEERS, megabytes, print_table, seconds, time_command, time_workflow
from PIL import Image
from scipy.ndimage import gaussian_filter

from swarmseg import segment

CLUSTERS = 4
METHODS = {"K-means": {}, "mixture": {"refinement": "mixture"}}
NOISES = 0.01, 0.03, 0.06, 0.09
FIELDS = {
    "none": lambda y, x: 0 * x,
    "ramp": lambda y, x: x + y,
    "bowl": lambda y, x: x**2 + y**2,
    "bump": lambda y, x: np.exp(-2 * (x - 0.3) ** 2 - 2 * (y + 0.2) ** 2),
    "wave": lambda y, x: np.sin(1.8 * x + 0.5) * np.cos(1.5 * y - 0.4),
}


def write_head(path, side, depth):
    """Int16 shells of three tissues with folded borders, in air, with Rician noise."""
    rng, voxels = np.random.default_rng(0), np.empty((depth, side, side), np.int16)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    for plane, z in zip(voxels, np.linspace(-1, 1, depth), strict=True):
        radius = np.sqrt(x**2 + y**2 + z**2) + 0.08 * np.sin(19 * x) * np.sin(17 * y + 13 * z)
        signal = np.take([900, 620, 280, 0], np.digitize(radius, [0.6, 0.8, 0.9]))
        plane[:] = np.hypot(rng.normal(signal, 45), rng.normal(0, 45, signal.shape))
    nibabel.Nifti1Image(voxels.T, np.diag([-1, 1, 1, 1])).to_filename(path)
    return path


def error_of(scan, labels):
    """The mean squared distance of a voxel to its class's mean."""
    voxels, classes = (np.asarray(nibabel.load(path).dataobj).ravel("F") for path in (scan, labels))
    means = np.bincount(classes, voxels) / np.maximum(np.bincount(classes), 1)
    return f"{np.mean(np.square(voxels - means[classes])):,.1f}"


def speed_rows(folder, side, repeats):
    scan, results = write_head(folder / "head.nii.gz", side, side), folder / "results"
    ours = results / f"maps/{scan.name}/memetic_k{CLUSTERS}_seed0/labels.nii.gz"
    theirs = folder / "labels.nii.gz"
    peer = time_command(
        [sys.executable, PEERS / "volume_sklearn.py", scan, theirs, CLUSTERS], repeats
    )
    yield "nibabel and scikit-learn", side, *_shown(peer), error_of(scan, theirs)
    for target, settings in ("maps", {}), ("all", {}), ("maps", {"bias_field": True}):
        job = time_workflow(target, scan, results, repeats, clusters=CLUSTERS, **settings)
        name = f"`snakemake {target}`" + "".join(f", `{key}`" for key in settings)
        yield name, side, *_shown(job), error_of(scan, ours)
    job = time_workflow("all", write_head(scan, side, 8 * side), results, 1, clusters=CLUSTERS)
    yield "`snakemake all`", 8 * side, *_shown(job), ""


def _shown(measured):
    return seconds(measured.seconds), megabytes(measured.peak_mb)


def bias_rows(folder):
    """Dice for fluid, grey and white matter, under fields from 0.8 to 1.2 across the brain."""
    for path in sorted(folder.glob("*_gt.png")):
        true = np.array(Image.open(path))
        image = np.array(Image.open(path.with_name(path.name.replace("_gt", ""))))
        for name, shape in FIELDS.items():
            height = shape(
                *np.meshgrid(*(np.linspace(-1, 1, n) for n in true.shape), indexing="ij")
            )
            low, high = height[true > 0].min(), height[true > 0].max()
            biased = np.rint(image * (1 + 0.4 * (height - (low + high) / 2) / (high - low or 1)))
            maps = (
                segment(biased, clusters=CLUSTERS, bias_field=on).labels for on in (False, True)
            )
            yield path.stem.removesuffix("_gt"), name, *(_dice(labels - 1, true) for labels in maps)


def tissue_rows(t1, grey, white):
    """Millilitres and Dice on every third slice, with Rician noise as a share of white matter's."""
    scan, *shares = (nibabel.load(path).get_fdata()[..., ::3] for path in (t1, grey, white))
    shares = [share / share.max() for share in shares]
    true = (np.argmax([1 - sum(shares), *shares], axis=0) + 1) * (scan > 0)
    means = np.array([scan[true == number].mean() for number in range(4)])
    voxel_ml = 3 * np.prod(nibabel.load(t1).header.get_zooms()) / 1000

    def volumes(labels):
        return " / ".join(f"{count * voxel_ml:,.0f}" for count in np.bincount(labels.ravel())[1:])

    yield "true", "", "", volumes(true), ""
    for (name, signal), noise in product({"T1": scan, "flat tissues": means[true]}.items(), NOISES):
        real, imaginary = np.random.default_rng(0).normal(0, noise * means[3], (2, *scan.shape))
        noisy = np.where(true, np.hypot(signal + real, imaginary), np.nan).reshape(len(scan), -1)
        for method, settings in METHODS.items():
            labels = segment(noisy, clusters=3, **settings).labels.reshape(true.shape)
            yield name, f"{noise:.0%}", method, volumes(labels), _dice(labels, true)


def nuclei_rows():
    """Blurred bright bodies with photon noise, whose blurred rims a wide class can take in."""
    rng = np.random.default_rng(1)
    field = gaussian_filter(rng.normal(size=(24, 96, 96)), 3)
    is_body = field > 1.3 * field.std()
    counts = rng.poisson(10 + 100 * gaussian_filter(is_body * 1.0, 1)).reshape(-1, 96)
    for method, settings in METHODS.items():
        found = (segment(counts, clusters=2, **settings).labels == 2).sum()
        yield "nuclei", "photons", method, f"{found / is_body.sum():.0%} of the true volume", ""


def _dice(labels, true):
    pairs = ((labels == number, true == number) for number in (1, 2, 3))
    return " / ".join(f"{2 * (a & b).sum() / (a.sum() + b.sum()):.3f}" for a, b in pairs)


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.option("--side", default=256)
@click.option("--repeats", default=3)
def speed(side, repeats):
    """A generated head of SIDE cubed voxels, and one of eight times the slices."""
    with tempfile.TemporaryDirectory() as folder:
        header = ["", "slices", "time", "peak MB", "mean squared error"]
        print_table(header, speed_rows(Path(folder), side, repeats))


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def bias(folder):
    """FOLDER has brain slices `NAME.png`, and `NAME_gt.png` with classes 0 to 3."""
    print_table(["slice", "field", "as it is", "with `bias_field`"], bias_rows(folder))


@main.command()
@click.argument("files", nargs=3, type=click.Path(exists=True))
def tissues(files):
    """FILES are a skull-stripped T1, and its probabilities of grey and of white matter."""
    print_table(
        ["image", "noise", "method", "fluid / grey / white", "Dice"],
        [*tissue_rows(*files), *nuclei_rows()],
    )


if __name__ == "__main__":
    main()
