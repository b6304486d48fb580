"""A model: what fitting a method gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

ClassT = TypeVar("ClassT", bound=type)

STORED: dict[str, type] = {}
"""The only classes that a model file can name, by kind."""


def stored(kind: str) -> Callable[[ClassT], ClassT]:
    """Lets a dataclass (or Equinox module) be saved as a model, or as a part of one.

    Its fields may hold arrays, JSON scalars, tuples and other stored classes, and its constructor
    must take exactly those fields. `kind` and the field names are part of the file format.
    """

    def register(cls: ClassT) -> ClassT:
        STORED[kind] = cls
        return cls

    return register


class AbstractModel(ABC):
    """An immutable function of NumPy arrays that knows what it costs."""

    @abstractmethod
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Applies the model to a batch. Each task documents its arguments."""

    @property
    @abstractmethod
    def num_parameters(self) -> int:
        """The real numbers that were fitted to data."""

    @property
    @abstractmethod
    def flops(self) -> int:
        """Real operations per sample.

        A complex multiply-add counts 8. What can be computed once per SNR is left out.
        """
