"""Channel estimation: pilots, estimators and the task that compares them.

Example:
    >>> from linklearn.channels import Grid, Tdl
    >>> channel, grid = Tdl(model="tdl-a30"), Grid(subcarriers=48)
    >>> model = fit(Lmmse(), channel, grid, Pilots(every=4), samples=2000)
    >>> model(model.pilots_of(channel.sample(5, grid)), noise_variance=0.01).shape
    (5, 1, 1, 48)
"""

from linklearn.estimation.estimator import Estimator
from linklearn.estimation.fitting import fit
from linklearn.estimation.methods.gmm import Gmm
from linklearn.estimation.methods.learned_lmmse import LearnedLmmse
from linklearn.estimation.methods.lista import Lista
from linklearn.estimation.methods.lmmse import Lmmse
from linklearn.estimation.methods.ls import Ls
from linklearn.estimation.methods.ls_aligned import LsAligned
from linklearn.estimation.methods.mlp import Mlp
from linklearn.estimation.methods.onnx import Onnx
from linklearn.estimation.pilots import Pilots

__all__ = [
    "Estimator",
    "Gmm",
    "LearnedLmmse",
    "Lista",
    "Lmmse",
    "Ls",
    "LsAligned",
    "Mlp",
    "Onnx",
    "Pilots",
    "fit",
]
