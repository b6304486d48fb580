"""`autoencoder`: an encoder and a neural decoder, trained through the channel."""

from math import ceil
from typing import Annotated, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jaxtyping import Array, Float, PRNGKeyArray

from linklearn.core.method import Role
from linklearn.core.options import Several
from linklearn.core.scores import Curve, Metric
from linklearn.core.seeds import derive_seed
from linklearn.core.task import Plan
from linklearn.core.units import from_db
from linklearn.learning.layers import Network, count_parameters, network_parameters
from linklearn.learning.training import BatchSize, LearningRate, Steps, Trained, train
from linklearn.modulation.audit import collapsed_groups
from linklearn.modulation.codebooks import as_codebook
from linklearn.modulation.families import sunflower
from linklearn.modulation.goal import Goal
from linklearn.modulation.labelling import label_order
from linklearn.modulation.link import Link
from linklearn.modulation.method import AbstractDesigner, Fit
from linklearn.modulation.modem import Modem
from linklearn.modulation.receivers import NeuralReceiver

CROSS_ENTROPY = Metric("cross_entropy", "cross-entropy", "nat", lower_is_better=True)

_MAX_RESTARTS = 4
_RESTART_STEP_DB = 3.0
_VALIDATION_SAMPLES = 8192


class Transceiver(eqx.Module):
    """What is trained. The encoder is a linear layer on a one-hot message, and so a table."""

    encoder: Float[Array, "message use axis"]
    decoder: NeuralReceiver


class CrossEntropy(eqx.Module):
    """The loss in nats on a batch that holds every message `copies` times, in fresh noise."""

    variance: Float[Array, "1 1"]
    link: Link = eqx.field(static=True)
    copies: int = eqx.field(static=True)

    @classmethod
    def of(cls, link: Link, snr_db: float, batch_size: int) -> "CrossEntropy":
        variance = jnp.asarray(np.full((1, 1), from_db(-snr_db), np.float32))
        return cls(variance, link, ceil(batch_size / link.count))

    def __call__(self, parts: Transceiver, key: PRNGKeyArray) -> Float[Array, ""]:
        link, (count, uses, _) = self.link, self.link.shape
        arriving = link.channel.amplify(link.confine(parts.encoder))
        signal = jnp.tile(jnp.moveaxis(arriving, 0, -1), self.copies)
        normals = jax.random.normal(key, (uses, link.normals_per_use, count * self.copies))
        logits = parts.decoder.log_likelihoods(
            *link.channel.disturb(signal, self.variance, normals)
        )
        return cross_entropy(logits, jnp.arange(count * self.copies) % count)


def cross_entropy(logits: Float[Array, "message sample"], labels: Array) -> Float[Array, ""]:
    is_sent = labels[None] == jnp.arange(len(logits))[:, None]
    return jnp.mean(jax.nn.logsumexp(logits, axis=0) - jnp.where(is_sent, logits, 0).sum(axis=0))


class Autoencoder(AbstractDesigner):
    """Trained on softmax cross-entropy. Bit labels are given to its codewords afterwards.

    Attributes:
        hidden: The widths of the decoder's hidden layers.
        steps: By default 8,000, or as many as `samples.train` gives.
        batch_size: Rounded up to a multiple of the number of messages.
    """

    role: ClassVar[Role] = Role.LEARNED
    knows: ClassVar[str] = "samples and gradients of the channel at one SNR, and the noise variance"

    hidden: Several[Annotated[int, pydantic.Field(ge=1, le=4096)]] = pydantic.Field(
        (64,), max_length=8
    )
    steps: Steps = 8000
    batch_size: BatchSize = 512
    learning_rate: LearningRate = 0.01

    def plan(self, link: Link) -> Plan:
        widths, batch = self._widths(link), ceil(self.batch_size / link.count) * link.count
        parameters = int(np.prod(link.shape)) + network_parameters(widths)
        return Plan(parameters, self.steps * batch, 4 * (4 * parameters + 2 * batch * sum(widths)))

    def fit(self, goal: Goal, seed: int) -> Fit:
        link = goal.link
        for restarts in range(_MAX_RESTARTS + 1):
            # Merging points can be the optimum at a low SNR, where a new seed alone would not help.
            snr_db = goal.tuning_snr_db + _RESTART_STEP_DB * max(restarts - 1, 0)
            trained = self.train(link, snr_db, derive_seed(seed, "autoencoder", restarts))
            modem = _as_modem(link, trained.parameters)
            if not collapsed_groups(modem.codebook):
                break
        note = (
            f"Its points collapsed, so training was restarted {restarts} time"
            f"{'s' * (restarts > 1)}, last at an Es/N0 of {snr_db:.3g} dB."
        )
        curve = Curve(CROSS_ENTROPY.name, "step", trained.steps, trained.losses)
        return Fit(modem, [curve], [note] if restarts else [])

    def train(self, link: Link, snr_db: float, seed: int) -> Trained[Transceiver]:
        held_out = CrossEntropy.of(link, snr_db, _VALIDATION_SAMPLES)
        key = jax.random.key(derive_seed(seed, "validation"))
        return train(
            self._start(link, seed),
            CrossEntropy.of(link, snr_db, self.batch_size),
            lambda parts: float(_evaluate(held_out, parts, key)),
            steps=self.steps,
            learning_rate=self.learning_rate,
            seed=seed,
            keep_best=False,  # every batch is new, so nothing overfits
        )

    def _start(self, link: Link, seed: int) -> Transceiver:
        codebook = np.random.default_rng(derive_seed(seed, "encoder")).standard_normal(link.shape)
        if not link.is_code:
            # In a plane, points that start in a clump cannot get past one another.
            codebook = as_codebook(sunflower(link.count)) + 0.3 * codebook / link.count**0.5
        decoder = NeuralReceiver(Network.create(self._widths(link), seed, output_gain=0))
        return Transceiver(jnp.asarray(link.release(codebook).astype(np.float32)), decoder)

    def _widths(self, link: Link) -> list[int]:
        return [NeuralReceiver.num_inputs(*link.shape[1:]), *self.hidden, link.count]


@jax.jit
def _evaluate(loss: CrossEntropy, parts: Transceiver, key: PRNGKeyArray) -> Float[Array, ""]:
    return loss(parts, key)


def _as_modem(link: Link, parts: Transceiver) -> Modem:
    """Cross-entropy is blind to bits, so the messages are renumbered to make neighbours alike."""
    sent = link.confine(np.asarray(parts.encoder, float))
    order, network = label_order(link.channel.amplify(sent)), parts.decoder.network
    decoder = Network(
        (*network.weights[:-1], jnp.asarray(np.asarray(network.weights[-1])[:, order])),
        (*network.biases[:-1], jnp.asarray(np.asarray(network.biases[-1])[order])),
    )
    return Modem.sending(sent[order], NeuralReceiver(decoder), count_parameters(parts))
