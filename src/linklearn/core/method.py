"""A method: a frozen set of options with a role."""

from enum import StrEnum
from typing import ClassVar

from linklearn.core.options import Options


class Role(StrEnum):
    BASELINE = "baseline"
    LEARNED = "learned"
    BOUND = "bound"


class AbstractMethod(Options):
    """The fields are the keys of `[method.NAME]`. Each task's subclass declares how to fit.

    Attributes:
        role: A bound is one that no method can beat; beating it is reported as a fault.
        knows: The side information that the method is given, for the report.
        threaded: Whether fitting releases the GIL and uses one core, so that the seeds of a
            study may run side by side in threads.
    """

    role: ClassVar[Role]
    knows: ClassVar[str]
    threaded: ClassVar[bool] = False
