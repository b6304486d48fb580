"""A client's side of a round. The simulator and a deployed site run this same code."""

from dataclasses import dataclass, field

import numpy as np

from linklearn.core.seeds import derive_seed
from linklearn.federated.messages import Message, decode, encode
from linklearn.federated.rules import Rules
from linklearn.federated.trainer import Guide, Progress, Stretch, Trainer


def client_seed(seed: int, client: int) -> int:
    """Of a client's batches and noise."""
    return derive_seed(seed, "batches", client)


@dataclass
class Client:
    """It trains on `rows` of the trainer's data.

    Attributes:
        memory: All that it keeps between rounds: its control variate, and its Adam state.
    """

    rules: Rules
    trainer: Trainer
    rows: range
    seed: int
    memory: dict[str, np.ndarray] = field(default_factory=dict)

    def update(self, request: Message, round: int) -> Message:
        """Trains from the server's weights, and replies with their change."""
        progress = self.train(request, self.rules.stretch(round))
        reply = encode("change", progress.change, self.rules.upload_bits)
        kept = {"moments": progress.moments} if self.rules.keep_moments else {}
        if self.rules.controlled:
            # The new variate is the mean direction of the steps, less their correction.
            shift = -progress.change / (progress.rates + 1e-30) - request["control"]
            reply |= encode("control", shift, self.rules.upload_bits)
            # Adding what the server will read keeps its variate the mean of the clients'.
            kept["control"] = self.memory.get("control", 0) + decode("control", reply)
        # The server leaves out a reply that is not finite, so the client forgets it too.
        if kept and all(np.isfinite(each).all() for each in reply.values()):
            self.memory = kept
        return reply

    def train(self, request: Message, stretch: Stretch) -> Progress:
        """Leaves the memory as it is."""
        weights, guide = request["weights"], None
        if self.rules.controlled:
            guide = Guide(self.rules.pull, request["control"] - self.memory.get("control", 0))
        elif self.rules.pull:
            guide = Guide(self.rules.pull, np.zeros_like(weights))
        moments = self.memory.get("moments")
        return self.trainer(weights, self.rows, self.seed, stretch, moments, guide)
