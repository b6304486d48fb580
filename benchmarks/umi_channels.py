"""Fresh channels for the Sionna Bench task: TR 38.901 UMi uplink, drawn by Sionna."""

from pathlib import Path

import numpy as np
import sionna.phy
from sionna.phy.channel import gen_single_sector_topology
from sionna.phy.channel.tr38901 import AntennaArray, UMi

CARRIER_HZ = 2.6e9
SPEED_M_S = 3 / 3.6
USERS_PER_DROP = 4
DROPS_PER_BATCH = 32
SLOT_S = 13 * (1 + 44 / 624) / 15e3


def draw_umi(path: Path, num_users: int, seed: int) -> None:
    """Writes path lists: gains at the slot's first and last symbol, delays, and drop numbers."""
    sionna.phy.config.seed = seed
    terminal = AntennaArray(1, 1, "single", "V", "omni", CARRIER_HZ)
    station = AntennaArray(4, 4, "single", "V", "38.901", CARRIER_HZ)
    model = UMi(
        CARRIER_HZ, "low", terminal, station, "uplink",
        enable_pathloss=False, enable_shadow_fading=False,
    )  # fmt: skip
    gains, delays = [], []
    for _ in range(-(-num_users // (USERS_PER_DROP * DROPS_PER_BATCH))):
        speeds = {"min_ut_velocity": SPEED_M_S, "max_ut_velocity": SPEED_M_S}
        model.set_topology(
            *gen_single_sector_topology(DROPS_PER_BATCH, USERS_PER_DROP, "umi", **speeds)
        )
        gain, delay = (each.cpu().numpy() for each in model(2, 1 / SLOT_S))
        by_user = gain[:, 0, :, :, 0].swapaxes(1, 2)
        gains.append(by_user.reshape(-1, *by_user.shape[2:]))
        delays.append(delay.reshape(-1, delay.shape[-1]))
    drops = np.arange(sum(map(len, gains))) // USERS_PER_DROP
    np.savez(path, gains=np.concatenate(gains), delays_s=np.concatenate(delays), drop=drops)
