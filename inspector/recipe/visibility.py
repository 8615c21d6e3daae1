"""What a recipe will see: the faintest change of each ink that it reports, tried out on a good print."""

import cv2
import numpy as np

from acquisition.patch import INKS, Lock, Planes, to_planes
from inspector.detectors.comparison.arrays import Floats, floats
from inspector.detectors.comparison.detector import Comparison

PROBES_MM = {
    "0.09 mm speck": (0.09, 0.09),
    "0.3 mm spot": (0.3, 0.3),
    "2 mm blot": (2, 2),
    "dead nozzle": (0.042, 1000),
}
PROBE_LEVELS = 40
SITES = 5
NOT_SEEN = 9.0  # as is anything over solid

Visibility = dict[str, dict[str, float]]  # by probe and ink, as a share of solid ink


def _probes(shape: tuple[int, ...], size_px: list[int], blur_px: float) -> list[Floats]:
    probes = []
    for site in np.linspace(0.15, 0.85, SITES):
        probe = np.zeros(shape, np.float32)
        top, left = (round(site * max(side - size, 0)) for side, size in zip(shape, size_px[::-1], strict=True))
        probe[top : top + size_px[1], left : left + size_px[0]] = PROBE_LEVELS
        probes.append(floats(cv2.GaussianBlur(probe, (0, 0), blur_px)))
    return probes


def measure_visibility(comparison: Comparison, planes: Planes, lock: Lock | None) -> Visibility:
    """Each probe is made weaker or stronger until about half of its sites are found."""
    trial = comparison.locate(planes, lock).trial
    patch, limits = (
        trial.patch,
        comparison.limits._replace(least_score=np.inf),
    )  # so no scale takes a probe from the next
    visibility: Visibility = {}
    for name, size_mm in PROBES_MM.items():
        size_px = [max(1, round(1000 * mm / comparison.design.um_per_px)) for mm in size_mm]
        reported = max(size_mm) >= comparison.min_size_mm
        probes = _probes(patch.shape[1:], size_px, comparison.baseline.printing.blur_px)
        for ink, letter in enumerate(INKS[-len(patch) :]):
            strength = 1.0
            for _ in range(2):
                # Towards whichever end of the levels leaves more room.
                probed, sign = patch.copy(), 1 if patch[ink].mean() < 128 else -1
                probed[ink] = to_planes(patch[ink] + sign * strength * np.sum(probes, axis=0))
                maps = trial.surveyed(probed, limits, whole_maps=True).oddness
                scores = [
                    max(
                        _peak(oddness, probe) / threshold
                        for oddness, threshold in zip(maps, limits.thresholds, strict=True)
                    )
                    for probe in probes
                ]
                strength /= max(float(np.median(scores)), 0.1)
            visibility.setdefault(name, {})[letter] = round(strength * PROBE_LEVELS / 255, 3) if reported else NOT_SEEN
    return visibility


def _peak(oddness: Floats, probe: Floats) -> float:
    return float(oddness[cv2.resize(probe, oddness.shape[::-1], interpolation=cv2.INTER_AREA) > 0].max(initial=0))
