"""The `[problem]` tables of a control study, by `model`."""

from linklearn.control.problems.episodic import Bias, Corridor, MdpFile
from linklearn.control.problems.gymnasium_env import GymnasiumProblem
from linklearn.control.problems.harvesting import Harvesting
from linklearn.control.problems.power import Power
from linklearn.control.problems.queues import Queues
from linklearn.control.problems.radio import AbstractRadio

RADIO_PROBLEMS: dict[str, type[AbstractRadio]] = {
    "power": Power,
    "queues": Queues,
    "harvesting": Harvesting,
}
PROBLEMS = {
    **RADIO_PROBLEMS,
    "gymnasium": GymnasiumProblem,
    "file": MdpFile,
    "corridor": Corridor,
    "bias": Bias,
}
