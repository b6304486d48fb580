"""The study that `linklearn estimate` makes of a channel file."""

from collections.abc import Mapping
from typing import Any

from linklearn.channels import ChannelFile
from linklearn.core.options import parse
from linklearn.study.file import Study, read_study


def estimation_study(
    channel: Mapping[str, Any], every: int | None, keys: Mapping[str, Any]
) -> Study:
    """By default every fourth subcarrier is a pilot, or each one where there are under 16."""
    file = parse(ChannelFile, channel)
    if every is None:
        every = 4 if file.grids.shape[-1] >= 16 else 1
    tables = {"task": "estimation", "channel": file, "pilots": {"every": every}, **keys}
    return read_study(tables, source="")
