"""The global search behind `shaped`: basin hopping from several structured constellations.

Gradient descent cannot move one point past another, so it keeps the labelling of its start. A hop
twists a small patch of points about its centre, which reorders them and leaves the rest intact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from linklearn.core.progress import track
from linklearn.core.seeds import derive_seed
from linklearn.core.threads import in_threads, one_blas_thread
from linklearn.modulation import families
from linklearn.modulation.audit import collapsed_groups
from linklearn.modulation.codebooks import Codebook, as_codebook
from linklearn.modulation.criteria import Criteria, Criterion
from linklearn.modulation.descent import Design, Ties, descend
from linklearn.modulation.labelling import labelled
from linklearn.modulation.link import Link

_WORK_PER_POINT = 5e5
"""A search's hops times the likelihoods in one evaluation, for each point up to 256."""

_HOPS_PER_POINT = 12
_LARGEST_PATCH = 24
_STAGES = 10


@one_blas_thread()
def search(criteria: Criteria, effort: float, seed: int) -> list[Codebook]:
    """The finished designs, and any start that may be exactly optimal as it stands."""
    link, bitwise = criteria.link, criteria.objective == "gmi"
    exact, gray = [], families.gray_labelled(link.count)
    if bitwise and link.count >= 16:
        # The best known labellings are mirrored in both axes, which quarters the search.
        walk = _Walk(link, criteria.rough(mirrored=True), Ties.mirrors(link.count), merges=True)
        mirrored = [link.release(_mirrored(points)) for points in gray]
        found = walk.explore(mirrored, effort, derive_seed(seed, "mirrored"))
        starts, effort = [each.free for each in found], effort / 8
    else:
        plain = [*families.hexagonal(link.count)[:2], families.psk(link.count)]
        shapes = [as_codebook(points) for points in (*plain, families.sunflower(link.count))]
        exact = [labelled(shape) for shape in shapes] if bitwise else shapes
        starts = [link.release(each) for each in (*exact, *map(as_codebook, gray))]
        effort /= 4
    ties = Ties.none(link.count)
    designs = _Walk(link, criteria.rough(), ties, merges=bitwise).explore(starts, effort, seed)
    finished = [each.free for each in designs]
    for criterion in criteria.finer():
        polish = partial(_Walk(link, criterion, ties, merges=bitwise).settle, tolerance=1e-7)
        finished = [each.free for each in in_threads(polish, finished)]
    return [*map(link.full_power, exact), *map(link.confine, finished)]


@dataclass(frozen=True)
class _Walk:
    """Basin hopping under one criterion. Unless it `merges`, it steps to no collapsed design."""

    link: Link
    criterion: Criterion
    ties: Ties
    merges: bool

    def explore(self, starts: Sequence[Codebook], effort: float, seed: int) -> list[Design]:
        """The best two designs. The walks that trail are dropped along the way."""
        count = self.link.count
        affordable = _WORK_PER_POINT / self.criterion.work(count)
        hops = effort * min(count, 256) * min(_HOPS_PER_POINT, affordable) / _STAGES
        designs = in_threads(self.settle, starts)
        for stage in track(range(_STAGES), "searching"):
            designs.sort(key=lambda each: each.loss)
            width = max(2, ceil(len(starts) * (1 - 1.5 * stage / _STAGES)))
            walks = [
                (design, round(hops / width), derive_seed(seed, stage, rank))
                for rank, design in enumerate(designs[:width])
            ]
            designs = in_threads(lambda walk: self._wander(*walk), walks)
        return designs

    def _wander(self, design: Design, hops: int, seed: int) -> Design:
        generator = np.random.default_rng(seed)
        for _ in range(hops):
            points = _twisted(self.ties.nearest(design.free).view(complex), generator)
            trial = self.settle(self.ties.expand(points.view(float)))
            design = trial if trial.loss < design.loss else design
        return design

    def settle(self, start: Codebook, tolerance: float = 2e-5) -> Design:
        design = descend(self.link, self.criterion, self.ties, start, tolerance)
        if self.merges or not collapsed_groups(self.link.confine(design.free)):
            return design
        return Design(np.inf, start)


def _twisted(points: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    largest = min(_LARGEST_PATCH, len(points))
    size = round(2 * (largest / 2) ** generator.random())
    patch = np.argsort(np.abs(points - generator.choice(points)))[:size]
    centre, twisted = points[patch].mean(), points.copy()
    turn = np.exp(1j * generator.choice([-1, 1]) * generator.uniform(0.5, np.pi / size**0.3))
    # The jitter parts points that have merged, which feel the same gradient for ever.
    jitter = 0.03 * points.std() * generator.standard_normal(2 * size).view(complex)
    twisted[patch] = centre + turn * (points[patch] - centre) + jitter
    return twisted


def _mirrored(points: families.Constellation) -> Codebook:
    """A constellation with Gray quadrants, relabelled so that its leading bits choose those."""
    quadrant = points[(points.real > 0) & (points.imag > 0)]
    return Ties.mirrors(len(points)).expand(quadrant.view(float))
