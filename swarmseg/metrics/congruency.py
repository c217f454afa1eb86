"""Phase congruency (Kovesi, 1999) from log-Gabor filters, with the parameters that FSIM uses."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from swarmseg.kernels.compiling import kernel

_WAVELENGTHS = (6, 12, 24, 48)
_N_SCALES = len(_WAVELENGTHS)
_N_ORIENTATIONS = 4
# The mean of Rayleigh noise and two deviations more, rescaled for this measure of energy.
_NOISE_MARGIN = (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7


class _Filters(NamedTuple):
    radial: np.ndarray  # (scale, height, width)
    angular: np.ndarray  # (orientation, height, width)
    noise_gains: list[float]  # by orientation: from the finest scale's median power to all noise


def phase_congruency(plane: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each pixel of a float32 plane. Noise is judged on its valid pixels."""
    filters = _filters(*plane.shape)
    spectrum = fft.fft2(plane - plane.flat[0])  # so that a flat plane gives exact zeros
    energy, amplitude = np.zeros((2, plane.size), np.float32)
    responses = np.empty(filters.radial.shape, np.complex64)
    for angular, noise_gain in zip(filters.angular, filters.noise_gains, strict=True):
        np.multiply(spectrum * angular, filters.radial, out=responses)
        responses = fft.ifft2(responses, overwrite_x=True)
        power = (np.square(responses[0].real) + np.square(responses[0].imag))[valid]
        threshold = np.float32(math.sqrt(_median(power) * noise_gain) * _NOISE_MARGIN)
        _add_orientation(responses.reshape(_N_SCALES, -1), threshold, energy, amplitude)
    return (energy / np.maximum(amplitude, 1e-12)).reshape(plane.shape)


def _median(values: np.ndarray) -> float:
    """Reorders the values. One partition is several times as fast as the two of `np.median`."""
    middle = len(values) // 2
    values.partition(middle)
    return float(values[middle] + values[: len(values) - middle].max()) / 2


@lru_cache(maxsize=2)  # a folder of photos has an upright shape and a lying one
def _filters(height: int, width: int) -> _Filters:
    down, across = _frequencies(height)[:, None], _frequencies(width)
    radius, angle = np.sqrt(across**2 + down**2), np.arctan2(-down, across)
    radius[0, 0] = 1
    low_pass = 1 / (1 + np.maximum(radius / 0.45, 0.1) ** 30)
    low_pass[0, 0] = 0
    radial = np.stack(
        [_bell(np.log(radius * length), math.log(0.55)) * low_pass for length in _WAVELENGTHS]
    )
    turns = (np.abs(angle - step * math.pi / _N_ORIENTATIONS) for step in range(_N_ORIENTATIONS))
    spread = math.pi / _N_ORIENTATIONS / 1.2
    angular = np.stack([_bell(np.minimum(turn, 2 * math.pi - turn), spread) for turn in turns])
    all_scales = radial.sum(axis=0)
    gains = [_noise_gain(radial[0] * each, all_scales * each) for each in angular]
    return _Filters(radial, angular, gains)


def _frequencies(length: int) -> np.ndarray:
    steps = (np.arange(length) - length // 2) / max(length - length % 2, 1)
    return fft.ifftshift(steps).astype(np.float32)


def _bell(values: np.ndarray, sigma: float) -> np.ndarray:
    # The floor keeps products clear of subnormal numbers, on which processors crawl.
    return np.exp(np.maximum(values**2 / (-2 * sigma**2), -25))


def _noise_gain(finest: np.ndarray, all_scales: np.ndarray) -> float:
    # By Parseval, the power of a filter's real part in space is that of its even part here.
    even = (all_scales + np.roll(all_scales[::-1, ::-1], 1, axis=(0, 1))) / 2
    finest_power = np.square(finest).sum(dtype=float)
    return np.square(even).sum(dtype=float) / math.log(2) / finest_power if finest_power else 0.0


@kernel
def _add_orientation(
    responses: np.ndarray, threshold: np.float32, energy: np.ndarray, amplitude: np.ndarray
) -> None:
    """responses is (scale, n_pixels) complex64; the two sums are (n_pixels,) float32."""
    for pixel in range(len(energy)):
        even = odd = size = spread = np.float32(0)
        for scale in range(_N_SCALES):
            response = responses[scale, pixel]
            even, odd = even + response.real, odd + response.imag
            size += np.sqrt(response.real * response.real + response.imag * response.imag)
        for scale in range(_N_SCALES):
            response = responses[scale, pixel]
            spread += abs(response.imag * even - response.real * odd)
        power = even * even + odd * odd
        in_phase = (power - spread) / (np.sqrt(power) + np.float32(1e-4))
        energy[pixel] += max(in_phase - threshold, np.float32(0))
        amplitude[pixel] += size
