"""The settings of federated rounds, which the server and its clients both follow."""

from typing import ClassVar, Literal

import numpy as np
import pydantic

from linklearn.core.options import Options
from linklearn.federated.messages import Bits, Message, encode
from linklearn.federated.trainer import Optimiser, Stretch
from linklearn.learning.training import LearningRate, Steps

ServerOptimiser = Literal["average", "momentum", "adam"]


class Rules(Options):
    """A study fills in what is None.

    Attributes:
        rounds, local_steps: By default the study's.
        optimiser: Of the clients. Both clip gradients to norm 1.
        learning_rate: Its peak. By default the estimator's for Adam and 0.1 for SGD, and half
            that under the server's momentum.
        constant_rate: Turns off the warm-up and the cosine decay over the whole training.
        keep_moments: Whether each client keeps its own Adam state from round to round. By default
            only if all take part in every round, since otherwise it goes stale.
        server: What the server does with the mean of the clients' changes. By default it adds
            momentum where only some take part, to smooth over who was picked.
        server_rate: Its step size. By default 1, or the estimator's learning rate for Adam.
        upload_bits: For each value that a client sends in a round.
    """

    controlled: ClassVar[bool] = False
    """Whether control variates travel with the weights."""

    rounds: Steps | None = None
    local_steps: Steps | None = None
    optimiser: Optimiser = "adam"
    learning_rate: LearningRate | None = None
    constant_rate: bool = False
    keep_moments: bool | None = None
    server: ServerOptimiser | None = None
    server_rate: LearningRate | None = None
    upload_bits: Bits = 32

    @pydantic.field_validator("optimiser", "server", mode="before")
    @classmethod
    def _any_case(cls, name: object) -> object:
        return name.lower() if isinstance(name, str) else name

    @property
    def pull(self) -> float:
        """Of a client's weights towards the server's."""
        return 0.0

    def stretch(self, round: int) -> Stretch:
        """A client's steps in a round, which counts from 0."""
        assert self.rounds and self.local_steps and self.learning_rate  # noqa: PT018
        first, last, total = (self.local_steps * each for each in (round, round + 1, self.rounds))
        return Stretch(first, last, total, self.learning_rate, self.constant_rate)

    def blank_reply(self, num_parameters: int) -> Message:
        """Of the form that a client sends."""
        zeros = np.zeros(num_parameters, np.float32)
        control = encode("control", zeros, self.upload_bits) if self.controlled else {}
        return encode("change", zeros, self.upload_bits) | control
