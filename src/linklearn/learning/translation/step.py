"""One equation of a traced function, as the rule that translates it sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from linklearn.core.errors import InputError
from linklearn.learning.translation.graph import Graph


@dataclass(frozen=True)
class Step:
    """One primitive of a traced function, on its way into the graph.

    Attributes:
        inputs: Their names in the graph.
        types, result: The `shape` and `dtype` of each input, and of the first output.
    """

    graph: Graph
    primitive: str
    parameters: Mapping[str, Any]
    inputs: Sequence[str]
    types: Sequence[Any]
    result: Any

    def __getitem__(self, parameter: str) -> Any:
        return self.parameters[parameter]

    def like(self, value: float) -> str:
        """A number of the first input's type."""
        return self.graph.constant(value, self.types[0].dtype)

    def unsupported(self) -> InputError:
        return InputError(f"has no ONNX form here, because of its operation {self.primitive!r}")


Rule = Callable[[Step], str | Sequence[str]]
RuleT = TypeVar("RuleT", bound=Rule)

RULES: dict[str, Rule] = {}
"""By the name of the primitive."""


def rule(*primitives: str) -> Callable[[RuleT], RuleT]:
    def register(function: RuleT) -> RuleT:
        RULES.update(dict.fromkeys(primitives, function))
        return function

    return register
