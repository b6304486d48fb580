import pandas as pd

import linklearn
from linklearn.estimation.methods.lmmse import Lmmse


def test_an_estimator_trains_once_for_all_its_test_channels(monkeypatch):
    fits, fit = [], Lmmse.fit
    monkeypatch.setattr(Lmmse, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    channel = {"model": "spatial", "antennas": 4}
    study = {"task": "estimation", "methods": ["lmmse", "genie"], "channel": channel}
    study |= {"test_channel": channel, "samples": {"validation": 64, "test": 64}}
    sweep = {"samples.train": [64, 128], "test_channel.paths": [1, 2]}
    swept = linklearn.run(study | {"sweep": sweep})
    assert (len(fits), swept.num_jobs) == (2, 4 + 2)
    alone = linklearn.run(study | {"sweep": {key: values[-1:] for key, values in sweep.items()}})
    pd.testing.assert_frame_equal(swept.table.tail(6).reset_index(drop=True), alone.table)
