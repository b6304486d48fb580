"""Bar charts of power, as lines of text."""

import numpy as np

from linklearn.core.units import to_db

_BLOCKS = " ▁▂▃▄▅▆▇█"
_WIDTH, _HEIGHT, _DB_PER_LINE = 64, 5, 10


def bar_chart(title: str, power: np.ndarray, first: str, last: str) -> list[str]:
    """In dB below the peak. A bar that stands for several values shows their mean in dB."""
    levels_db = np.maximum(to_db(power / power.max()), -_HEIGHT * _DB_PER_LINE)
    bars = [part.mean() for part in np.array_split(levels_db, min(len(power), _WIDTH))]
    heights = np.repeat(bars, _WIDTH // len(bars)) / _DB_PER_LINE
    lines = [f"{title} (dB below the peak)"]
    for line in range(_HEIGHT):
        eighths = np.clip(np.round(8 * (heights + line + 1)), 0, 8).astype(int)
        lines.append(f"{-line * _DB_PER_LINE:>5} |{''.join(_BLOCKS[n] for n in eighths)}".rstrip())
    return [*lines, f"{'':7}{first}{last:>{len(heights) - len(first)}}", ""]
