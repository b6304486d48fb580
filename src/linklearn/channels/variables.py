"""What a file's variables are likely to be, from their names and shapes."""

import re
from itertools import permutations, product

import numpy as np

from linklearn.io.arrays import ArrayFile, Variable

_PARTS = (("real", "imag"), ("real", "imaginary"), ("re", "im"), ("r", "i"), ("i", "q"))


def is_grid(variable: Variable) -> bool:
    """Whether it is large enough in two directions to hold channels."""
    return variable.is_numeric and len(variable.lengths) > 1


def chosen_variable(file: ArrayFile, name: str | None) -> str:
    """`name`, or else the only variable that could hold channels."""
    found = {each.name for each in candidates(file)}
    return file.choose(name, lambda each: each.name in found)


def candidates(file: ArrayFile) -> list[Variable]:
    """The complex arrays, or else the real ones, less those that look like imaginary parts."""
    grids = list(filter(is_grid, file.variables.values()))
    partners = {imaginary_partner(file, each) for each in grids}
    complex_ones = [each for each in file.variables.values() if each.dtype.kind == "c"]
    real_ones = [each for each in grids if each.name not in partners]
    return list(filter(is_grid, complex_ones)) or real_ones or complex_ones


def imaginary_partner(file: ArrayFile, variable: Variable) -> str | None:
    """Such as `H_im` for `H_re`."""
    name = variable.name.lower()
    spellings = {
        name[: match.start()] + imaginary + name[match.end() :]
        for real, imaginary in _PARTS
        for match in re.finditer(real, name)
    }
    alike = (each for each in file.variables.values() if each.shape == variable.shape)
    return next((each.name for each in alike if each.name.lower() in spellings), None)


def likely_axes(variable: Variable, imaginary: str | None = None) -> list[tuple[str, ...]]:
    """Readings of the axes, likeliest first: samples outnumber bins, and bins antennas."""
    lengths = list(variable.lengths)
    needs_parts = variable.dtype.kind != "c" and not imaginary
    if needs_parts and len(lengths) == 2 and min(lengths) > 2 and lengths[1] % 2 == 0:
        return [("sample", "subcarrier", "part"), ("sample", "part", "subcarrier")]
    pairs = [axis for axis, length in enumerate(lengths) if length == 2 and needs_parts][-1:]
    by_length = sorted(set(range(len(lengths))) - set(pairs), key=lambda axis: -lengths[axis])
    readings = []
    for long, short in product(permutations(by_length[:2]), permutations(by_length[2:4])):
        named = zip((*long, *short), ("sample", "subcarrier", "antenna", "symbol"), strict=False)
        in_order = sorted([*named, *((axis, "part") for axis in pairs)])
        readings.append(tuple(name for _, name in in_order) or ("sample",))
    return readings


def likely_groups(file: ArrayFile, num_samples: int) -> list[str]:
    """Variables with a label for each sample, in which labels repeat."""
    return [
        name
        for name in _vectors(file, num_samples, "iufSU")
        if 3 <= len(np.unique(file.read(name))) <= num_samples // 2
    ]


def likely_subcarriers(file: ArrayFile, num_bins: int) -> list[str]:
    """Variables with a different small whole number for each bin."""

    def is_index(values: np.ndarray) -> bool:
        is_whole = np.all(values == np.round(values)) and np.ptp(values.astype(float)) < 16_384
        return bool(is_whole) and len(np.unique(values)) == num_bins

    return [name for name in _vectors(file, num_bins, "iuf") if is_index(file.read(name))]


def likely_delays(file: ArrayFile, gains: Variable) -> str | None:
    """The variable that would make `gains` those of a list of paths."""
    for each in filter(is_grid, file.variables.values()):
        is_named = re.search(r"delay|tau", each.name.lower()) and each.dtype.kind == "f"
        if is_named and set(each.lengths) <= set(gains.lengths):
            return each.name
    return None


def _vectors(file: ArrayFile, length: int, kinds: str) -> list[str]:
    return [
        name
        for name, each in file.variables.items()
        if each.lengths == (length,) and each.dtype.kind in kinds
    ]
