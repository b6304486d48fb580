import numpy as np
import pytest

from linklearn.core.folds import cross_validate
from linklearn.core.splits import contiguous_blocks, scored_splits, units_of


def rows_seen(splits):
    """The "model" is the set of rows that it was trained on."""
    return cross_validate(
        splits, lambda split: split, lambda split: set(split.train), lambda *both: both
    )


def test_no_fold_is_scored_on_its_training_rows_and_the_refit_gains_the_test_rows():
    splits = scored_splits(np.repeat(np.arange(8), 3), grouped=True)
    folds = rows_seen(splits)
    assert all(seen.isdisjoint([*split.test, *split.validation]) for seen, split in folds.scored)
    assert sorted(row for _, split in folds.scored for row in split.test) == list(range(24))
    assert folds.fitted == set(range(24)) - set(folds.data.validation)


def test_a_single_split_hands_over_the_model_that_was_scored():
    folds = rows_seen(scored_splits(contiguous_blocks(1000), grouped=False))
    assert [seen for seen, _ in folds.scored] == [folds.fitted]


@pytest.mark.parametrize("count", [3, 5, 19, 20, 1000])
def test_a_file_without_groups_gives_an_interval_several_units(count):
    groups = contiguous_blocks(count)
    tested = [groups[split.test] for split in scored_splits(groups, grouped=False)]
    assert sum(units_of(own, grouped=False).max() + 1 for own in tested) >= min(count, 4)
