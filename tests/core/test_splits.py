import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from linklearn.core.splits import MAX_UNITS, num_folds, split_groups, units_of

labels = st.lists(st.integers(-20, 20), max_size=80).map(lambda more: np.array([7, -3, 0, *more]))


@given(labels)
def test_folds_keep_groups_apart_and_test_each_row_once(groups):
    splits = [split_groups(groups, fold) for fold in range(num_folds(groups))]
    for split in splits:
        sides = [set(groups[rows]) for rows in (split.train, split.validation, split.test)]
        assert all(sides)
        assert sum(map(len, sides)) == len(set(groups))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(groups)))


def test_units_never_split_a_group_and_stay_few():
    groups = np.random.default_rng(0).integers(5000, size=20_000)
    units = units_of(groups)
    assert units.max() + 1 == MAX_UNITS
    assert len(set(zip(groups, units, strict=True))) == len(set(groups))
