"""The contract of the task's methods, and the bound."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from linklearn.core.errors import MethodSkipped
from linklearn.core.method import AbstractMethod, Role
from linklearn.core.scores import Curve
from linklearn.core.task import Plan
from linklearn.modulation.goal import Goal
from linklearn.modulation.link import Link
from linklearn.modulation.modem import Modem


class Fit(NamedTuple):
    modem: Modem
    curves: Sequence[Curve] = ()
    notes: Sequence[str] = ()


class AbstractDesigner(AbstractMethod):
    """A method that gives a modem."""

    @abstractmethod
    def plan(self, link: Link) -> Plan:
        """Raises `MethodSkipped` if the method does not apply to `link`."""

    @abstractmethod
    def fit(self, goal: Goal, seed: int) -> Fit: ...


class Capacity(AbstractMethod):
    """Shannon's limit, which bounds the mutual information and the GMI of any constellation."""

    role: ClassVar[Role] = Role.BOUND
    knows: ClassVar[str] = "the channel; it may send any distribution of that mean power"

    def plan(self, link: Link) -> Plan:
        require_constellation(link)
        return Plan()


def require_constellation(link: Link) -> None:
    if link.is_code:
        raise MethodSkipped("it is for constellations, and this study is of a block code")
