"""Channel models, and files as channels. Each class holds the keys of a `[channel]` table."""

from typing import Annotated

from pydantic import SerializeAsAny

from linklearn.channels.base import AbstractChannel
from linklearn.channels.cdl import Cdl
from linklearn.channels.file import ChannelFile
from linklearn.channels.grid import Grid
from linklearn.channels.noise import Noise
from linklearn.channels.path_file import PathFile
from linklearn.channels.sionna import SionnaChannel
from linklearn.channels.sparse import SparsePaths
from linklearn.channels.spatial import Spatial
from linklearn.channels.tdl import Tdl
from linklearn.core.options import one_of

MODELS: dict[str, type[AbstractChannel]] = {
    **dict.fromkeys((f"tdl-{name}" for name in (*"abcde", "a30", "b100", "c300")), Tdl),
    **dict.fromkeys((f"cdl-{name}" for name in "abcde"), Cdl),
    "spatial": Spatial,
    "sparse": SparsePaths,
    "file": ChannelFile,
    "paths": PathFile,
    "sionna": SionnaChannel,
}

Channel = Annotated[SerializeAsAny[AbstractChannel], one_of(MODELS)]
"""A table whose `model` key picks one of `MODELS`."""

__all__ = [
    "Cdl",
    "ChannelFile",
    "Grid",
    "Noise",
    "PathFile",
    "SionnaChannel",
    "SparsePaths",
    "Spatial",
    "Tdl",
]
