"""The classical constellations and codes. Each gets the best receiver and its best back-off."""

from abc import abstractmethod
from typing import ClassVar

from linklearn.core.errors import InputError, MethodSkipped
from linklearn.core.method import Role
from linklearn.core.options import StudyPath
from linklearn.core.task import Plan
from linklearn.core.threads import one_blas_thread
from linklearn.modulation import families
from linklearn.modulation.codebooks import Codebook, Points, as_codebook
from linklearn.modulation.criteria import Criteria, objective_for
from linklearn.modulation.descent import Ties, descend
from linklearn.modulation.files import read_code, read_points
from linklearn.modulation.goal import Goal
from linklearn.modulation.labelling import labelled
from linklearn.modulation.link import Link
from linklearn.modulation.method import AbstractDesigner, Fit, require_constellation

_MAX_POINTS_FOR_TUNED_RINGS = 256


class AbstractBaseline(AbstractDesigner):
    """The best of a few codebooks. It draws nothing at random, so one fit serves every seed."""

    role: ClassVar[Role] = Role.BASELINE
    knows: ClassVar[str] = "the channel's law, for its receiver and its back-off at each SNR"

    @abstractmethod
    def candidates(self, goal: Goal) -> list[Codebook]: ...

    def fit(self, goal: Goal, seed: int) -> Fit:
        return Fit(goal.best_of([goal.backed_off(each) for each in self.candidates(goal)]))


class AbstractFixed(AbstractBaseline):
    """A baseline with one codebook for each link."""

    @abstractmethod
    def codebook(self, link: Link) -> Codebook:
        """Raises `MethodSkipped` if there is none."""

    def plan(self, link: Link) -> Plan:
        self.codebook(link)
        return Plan()

    def candidates(self, goal: Goal) -> list[Codebook]:
        return [self.codebook(goal.link)]


class Qam(AbstractBaseline):
    """Gray QAM: square, or the better of the cross and the rectangle."""

    def plan(self, link: Link) -> Plan:
        require_constellation(link)
        if not link.bits:
            raise MethodSkipped(f"it needs a power of two of points, got {link.count}")
        return Plan()

    def candidates(self, goal: Goal) -> list[Codebook]:
        return list(map(as_codebook, families.qams(goal.link.count)))


class Psk(AbstractFixed):
    def codebook(self, link: Link) -> Codebook:
        require_constellation(link)
        return as_codebook(families.psk(link.count))


class Apsk(AbstractBaseline):
    """The best of the Gray, staggered and concentric layouts, with each ring's radius tuned."""

    knows: ClassVar[str] = f"{AbstractBaseline.knows}, and for the radii of its rings"

    def plan(self, link: Link) -> Plan:
        require_constellation(link)
        if link.count < 6:
            raise MethodSkipped(f"two rings need at least 6 points, got {link.count}")
        return Plan()

    @one_blas_thread()
    def candidates(self, goal: Goal) -> list[Codebook]:
        link = goal.link
        gray = families.gray_apsks(link.count)
        layouts = [as_codebook(points) for points in (*gray, *map(families.staggered, gray))]
        for sizes in families.ring_sizes(link.count):
            layouts.append(labelled(as_codebook(families.concentric_apsk(sizes))))
        if link.count > _MAX_POINTS_FOR_TUNED_RINGS:
            return layouts
        criterion = Criteria(link, objective_for(goal.metric.name), goal.tuning_snr_db).finer()[0]
        tuned = [
            descend(link, criterion, Ties.rings(each), link.release(each), 1e-6) for each in layouts
        ]
        return [link.confine(each.free) for each in tuned]


class AbstractBinaryCode(AbstractFixed):
    knows: ClassVar[str] = "the channel's law, for soft maximum-likelihood decoding"

    @abstractmethod
    def rows(self, length: int, bits: int) -> Points: ...

    def codebook(self, link: Link) -> Codebook:
        if not (link.is_code and link.bits):
            raise MethodSkipped("it is a block code; set code = [n, k] to study one")
        if link.bits > (length := link.shape[1]):
            raise MethodSkipped(f"BPSK cannot carry {link.bits} bits in {length} uses")
        return as_codebook(self.rows(length, link.bits))


class Hamming(AbstractBinaryCode):
    """A Hamming code on BPSK, shortened or extended to fit."""

    def rows(self, length: int, bits: int) -> Points:
        if (rows := families.hamming(length, bits)) is None:
            raise MethodSkipped(f"no Hamming code is shortened or extended to ({length}, {bits})")
        return rows


class Linear(AbstractBinaryCode):
    """The best binary linear code that a search finds, on BPSK."""

    def rows(self, length: int, bits: int) -> Points:
        return families.linear_code(length, bits)


class Uncoded(AbstractBinaryCode):
    """BPSK with the code's energy for each bit."""

    def rows(self, length: int, bits: int) -> Points:
        return families.uncoded(length, bits)


class File(AbstractFixed):
    """The user's own points or code, scaled to the power limit."""

    path: StudyPath

    def codebook(self, link: Link) -> Codebook:
        codebook = read_code(self.path) if link.is_code else read_points(self.path)
        if codebook.shape != link.shape:
            wanted, got = (
                f"{count} rows of {uses} values" if link.is_code else f"{count} points"
                for count, uses, _ in (link.shape, codebook.shape)
            )
            raise InputError(f"{self.path}: must hold the study's {wanted}, got {got}")
        return codebook
