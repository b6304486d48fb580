"""Our reproduction of the Sionna Bench estimation task, from fresh channels, in a few minutes.

It trains with default options on one set of drops, and scores on another.
"""

import resource
from pathlib import Path
from tempfile import TemporaryDirectory

from umi_channels import draw_umi

import linklearn
from linklearn.core.units import format_bytes
from linklearn.report.terminal import print_result, progress_bars

NUM_USERS = 2048


def channel(path: Path, seed: int) -> dict:
    draw_umi(path, NUM_USERS, seed)
    axes = ["sample", "antenna", "path", "time"]
    keys = {"delays": "delays_s", "axes": axes, "group": "drop", "array": [4, 4]}
    return {"model": "paths", "path": path, **keys}


if __name__ == "__main__":
    with TemporaryDirectory() as folder, progress_bars():
        study = {
            "task": "estimation",
            "snr_db": [1.16, 11.16, 21.16],
            "methods": ["ls", "lmmse", "learned-lmmse"],
            "channel": channel(Path(folder, "train.npz"), seed=1),
            "test_channel": channel(Path(folder, "test.npz"), seed=2),
            "grid": {"subcarriers": 624, "symbols": 14, "spacing_khz": 15, "cyclic_prefix": 44},
            "pilots": {"every": 4, "offset": 1, "symbols": [2, 11]},
        }
        result = linklearn.run(study)
    print_result(result)
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Peak memory, Sionna's included: {format_bytes(peak_bytes)}")
