"""How fast a method's error falls with its layers."""

from math import ceil

import numpy as np
from jaxtyping import Float

from linklearn.core.units import from_db, to_db

Steps = Float[np.ndarray, " step"]

_SETTLED_SHARE = 0.9


def contraction_rate(layers: Steps, nmse_db: Steps) -> float:
    """The factor by which a layer shrinks the squared error, fitted by least squares in dB.

    The fit starts from the zero estimate's 0 dB. It ends where nine tenths of the whole fall are
    made, since the noise floor says nothing of speed.

    >>> round(contraction_rate(np.arange(1, 6), to_db(0.7 ** np.arange(1, 6))), 6)
    0.7
    """
    end = 1 + np.argmax(nmse_db <= max(_SETTLED_SHARE * nmse_db.min(), nmse_db.min()))
    return float(from_db(layers[:end] @ nmse_db[:end] / (layers[:end] @ layers[:end])))


def layers_at_rate(rate: float, fall_db: float) -> int:
    """The layers that a contraction `rate` below 1 takes to change the NMSE by `fall_db`.

    >>> layers_at_rate(0.7, -15)
    10
    """
    return ceil(fall_db / to_db(rate))


def layers_to_reach(layers: Steps, nmse_db: Steps, target_db: float) -> int | None:
    """The first layer at or below the target, if there is one."""
    reached = layers[nmse_db <= target_db]
    return int(reached[0]) if len(reached) else None
