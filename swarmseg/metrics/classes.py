"""Each class's size, spectrum and separation, and the PSNR that follows from the same sums."""

import math

import numpy as np

from swarmseg.core.sampling import picks_in
from swarmseg.kernels.compiling import kernel
from swarmseg.maps.areas import pixel_areas
from swarmseg.metrics.case import Case
from swarmseg.metrics.records import ClassRecord, PairRecord
from swarmseg.metrics.scan import Part, Piece, Tally, for_kernel, scan, strip_spacing

# Neighbours mostly share a class, and would wait for each other on a single running sum.
_RUNNING_SUMS = 4
# An error below this share of the data range is the rounding of the centres.
_ROUNDING = 1e-10

_SEPARATION_PIXELS = 2**15
_MOST_AXES = 8
_MOST_PAIRS = 6
_MOST_CLASSES = 256
_RIDGE = 1e-6  # a share of the centres' variance, so that a flat class has a volume


class Sizes(Tally):
    """Totals are (2, 1 + n_classes): pixels and square metres, by label."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        info = case.raster.info
        self.areas = pixel_areas(info.georeference, info.height, info.width)

    def zeros(self) -> np.ndarray:
        return np.zeros((2, 1 + self.case.labels.n_classes))

    def measure(self, piece: Piece) -> list[Part]:
        counts = np.zeros((1 + self.case.labels.n_classes, _RUNNING_SUMS), np.int64)
        labels = for_kernel(piece.labels).ravel()
        _count(labels, counts)
        pixels = counts.sum(axis=1)
        if self.areas is None:
            return [(0, pixels)]
        if self.areas.uniform is not None:
            return [(0, pixels), (1, pixels * self.areas.uniform)]
        areas = np.bincount(labels, self.areas.read(piece.window).ravel(), len(pixels))
        return [(0, pixels), (1, areas)]


class Errors(Tally):
    """Totals are (n_bands, 1 + n_classes, 2): the sums of errors and of their squares.

    Errors are taken from the class's centre, so that values far from zero lose no digits.
    """

    def zeros(self) -> np.ndarray:
        return np.zeros((self.case.raster.info.n_bands, 1 + self.case.labels.n_classes, 2))

    def measure(self, piece: Piece) -> list[Part]:
        info, total = self.case.raster.info, self.zeros()
        labels = for_kernel(piece.labels).ravel()
        for band, stored in enumerate(for_kernel(piece.tile.pixels)):
            sums = np.zeros((total.shape[1], _RUNNING_SUMS, 2))
            gain, offset = float(info.gain[band]), float(info.offset[band])
            class_values = self.case.class_values(band)
            _add_errors(stored.ravel(), gain, offset, labels, class_values, sums.ravel())
            total[band, 1:] = sums[1:].sum(axis=1)
        return [(..., total)]


def measure_classes(case: Case) -> list[ClassRecord]:
    """The class table alone, without any score."""
    return class_records(case, *scan(case, [Sizes(case), Errors(case)], "Measuring").values())


def class_records(case: Case, sizes: np.ndarray, errors: np.ndarray) -> list[ClassRecord]:
    records, volume = [], case.raster.info.volume
    for index, (pixels, area) in enumerate(sizes.T[1:].tolist()):
        if not (case.names[index] or pixels):  # merged into another
            continue
        bias, square = errors[:, index + 1].T / max(pixels, 1)
        deviation = np.sqrt(np.maximum(square - bias**2, 0))
        nothing: list[float | None] = [None] * len(errors)
        record = ClassRecord(
            number=index + 1,
            name=case.names[index],
            colour=case.colours[index],
            pixels=int(pixels),
            share=pixels / float(sizes[0, 1:].sum()),
            area_m2=area if sizes[1, 1:].any() else None,
            mean=(case.centres[index] + bias).tolist() if pixels else nothing,
            deviation=deviation.tolist() if pixels else nothing,
        )
        if volume:
            record["volume_ml"] = volume.voxel_ml and pixels * volume.voxel_ml
        records.append(record)
    return records


def psnr(errors: np.ndarray, n_pixels: int, span: float) -> float:
    error = math.sqrt(errors[..., 1].sum() / (n_pixels * len(errors))) / span
    return -20 * math.log10(error) if error > _ROUNDING else math.inf


@kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> None:
    for pixel in range(len(labels)):
        counts[labels[pixel], pixel & (_RUNNING_SUMS - 1)] += 1


@kernel
def _add_errors(
    stored: np.ndarray,
    gain: float,
    offset: float,
    labels: np.ndarray,
    class_values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """All arrays are flat. sums stands for (1 + n_classes, _RUNNING_SUMS, 2); row 0 is rubbish."""
    for pixel in range(len(stored)):
        label = labels[pixel]
        error = stored[pixel] * gain + offset - class_values[label]
        slot = np.uintp(2 * (label * _RUNNING_SUMS + (pixel & (_RUNNING_SUMS - 1))))
        sums[slot] += error
        sums[slot + np.uintp(1)] += error * error


class Separation(Tally):
    """Measures how well the classes can be told apart in the space that was clustered.

    Totals are, by label, the sums of y y' over sampled pixels, for y = [1, features].
    Many features are reduced to the directions in which the classes' centres differ most.
    """

    def __init__(self, case: Case, exact: bool) -> None:
        super().__init__(case)
        info, centres = case.space.info, case.classifier.centres
        self.one_in = strip_spacing(case, exact)
        in_strips = info.height * info.width / self.one_in
        self.spacing = math.ceil(math.sqrt(in_strips / _SEPARATION_PIXELS))
        self.origin = centres.mean(axis=0)
        axes = np.eye(info.n_bands)
        if info.n_bands > _MOST_AXES:
            axes = np.linalg.svd(centres - self.origin, full_matrices=False).Vh[:_MOST_AXES]
        self.axes = axes / (np.sqrt(centres.var(axis=0).sum()) or 1)

    def zeros(self) -> np.ndarray:
        return np.zeros((1 + self.case.labels.n_classes, 1 + len(self.axes), 1 + len(self.axes)))

    def measure(self, piece: Piece) -> list[Part]:
        if not (picked := [self._pick(piece, strip) for strip in piece.strips(self.one_in)]):
            return []
        labels, values = (np.concatenate(each, axis=-1) for each in zip(*picked, strict=True))
        points = np.insert(
            np.einsum("bn,ab->na", values - self.origin[:, None], self.axes), 0, 1, 1
        )
        total = self.zeros()
        for label in np.unique(labels):
            total[label] = np.einsum("na,nb->ab", *[points[labels == label]] * 2)
        return [(..., total)]

    def _pick(self, piece: Piece, strip: Piece) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels and the features of the sampled pixels in a strip of a piece."""
        window = strip.window
        rows, columns = np.subtract(picks_in(window, self.spacing), [[window.top], [window.left]])
        labels = piece.labels[window.within(piece.window)][rows, columns]
        stored = strip.space_tile.pixels[:, rows[labels > 0], columns[labels > 0]]
        return labels[labels > 0], self.case.space.info.in_units(stored)


def closest_pairs(total: np.ndarray) -> list[PairRecord]:
    """The closest of all pairs of classes by the Jeffries-Matusita distance, in order."""
    numbers = np.flatnonzero(total[:, 0, 0])
    if not 2 <= len(numbers) <= _MOST_CLASSES:
        return []
    moments = total[numbers] / total[numbers, :1, :1]
    means = moments[:, 0, 1:]
    covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None]
    covariances += _RIDGE * np.eye(means.shape[1])
    volumes, pairs = np.linalg.slogdet(covariances).logabsdet, {}
    for index, number in enumerate(numbers.tolist()):
        mixed, apart = (covariances + covariances[index]) / 2, means - means[index]
        bhattacharyya = (apart * np.linalg.solve(mixed, apart[..., None])[..., 0]).sum(axis=1) / 8
        bhattacharyya += np.linalg.slogdet(mixed).logabsdet / 2 - (volumes + volumes[index]) / 4
        for other in index + 1 + bhattacharyya[index + 1 :].argsort()[:_MOST_PAIRS]:
            distance = 2 * (1 - math.exp(-max(bhattacharyya[other], 0)))
            pairs[number, int(numbers[other])] = round(distance, 3)
    ranked = sorted(pairs, key=lambda pair: (pairs[pair], pair))[:_MOST_PAIRS]
    return [PairRecord(classes=list(pair), separation=pairs[pair]) for pair in ranked]
