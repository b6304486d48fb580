"""`lista`: learned ISTA, which starts exactly as the tuned `ista` of the same depth."""

import numpy as np

from linklearn.learning.training import BatchSize, LearningRate, Steps
from linklearn.sparse.ista import Ista
from linklearn.sparse.lista_network import LEARNING_RATE, Learn, Lista, Offsets, lista_parameters
from linklearn.sparse.method import tune
from linklearn.sparse.signals import Data, Sizes
from linklearn.sparse.thresholding import Thresholding
from linklearn.sparse.unfolding import AbstractUnfolded


class LearnedIsta(AbstractUnfolded):
    """ISTA with trained thresholds, and perhaps trained matrices.

    Attributes:
        learn: The thresholds alone, also one W and F that are `tied` across the layers, or `all`
            three for each layer.
    """

    learn: Learn = "tied"
    steps: Steps = 600
    batch_size: BatchSize = 256
    learning_rate: LearningRate = LEARNING_RATE

    def start(self, data: Data) -> tuple[Offsets, Lista]:
        family = Ista(layers=self.depth).family(data, data.snrs_db[-1])
        penalty = tune(family, Ista.span, data.split("validation"), data.snrs_db)
        lista = Lista.create(data.matrix, penalty, self.depth, self.learn)
        return lista.no_offsets(), lista

    def count(self, sizes: Sizes) -> int:
        return lista_parameters(
            sizes.measurements, sizes.unknowns, self.depth, self.learn, is_complex=sizes.is_complex
        )

    def thresholds(self, network: Thresholding, data: Data) -> np.ndarray:
        return np.asarray(network.thresholds)
