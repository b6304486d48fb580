"""Drawing TDL and CDL frequency responses, beside Sionna at its best batch size."""

from functools import partial

import numpy as np
import torch
from harness import compare, fastest, measure
from sionna.phy.channel import GenerateOFDMChannel
from sionna.phy.channel.tr38901 import CDL, TDL, AntennaArray
from sionna.phy.ofdm import ResourceGrid

from linklearn.channels import Cdl, Grid, Tdl

CARRIER_HZ = 3.5e9


def race(work, channel, grid, count, model, batch_sizes):
    slot = ResourceGrid(
        grid.symbols, grid.subcarriers, 30e3, cyclic_prefix_length=grid.cyclic_prefix
    )
    generate = GenerateOFDMChannel(model, slot)
    ours = measure(lambda: channel.sample(count, grid), count)
    with torch.inference_mode():
        theirs = fastest(*(measure(partial(generate, n), n, repeats=3) for n in batch_sizes))
    power = np.mean(np.abs(channel.sample(count, grid)) ** 2)
    compare(work, ours, "Sionna", theirs, f"mean power {power:.3f}")


if __name__ == "__main__":
    race(
        "TDL-A grids, 14 x 72",
        Tdl(model="tdl-a", delay_spread_ns=100, speed_m_s=30),
        Grid(subcarriers=72, symbols=14, cyclic_prefix=5),
        20_480,
        TDL("A", 100e-9, CARRIER_HZ, min_speed=30, max_speed=30),
        (32, 128, 512, 2048),
    )
    terminal = AntennaArray(1, 1, "single", "V", "omni", CARRIER_HZ)
    station = AntennaArray(1, 32, "single", "V", "38.901", CARRIER_HZ)
    race(
        "CDL-C grids, 32 antennas x 64",
        Cdl(model="cdl-c", delay_spread_ns=300, antennas=32),
        Grid(subcarriers=64),
        10_240,
        CDL("C", 300e-9, CARRIER_HZ, terminal, station, "uplink"),
        (16, 64, 256),
    )
