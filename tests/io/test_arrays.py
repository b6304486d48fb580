"""Arrays from NumPy, MATLAB and HDF5 files, and files that must be refused."""

import pickle
import struct
import tracemalloc
import zipfile

import h5py
import hdf5storage
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from linklearn.core.errors import InputError
from linklearn.io.arrays import open_arrays, read_array
from linklearn.io.outputs import new_array

VALUES = np.random.default_rng(0).normal(size=(40, 6, 3, 2)) @ [1, 1j]


def save_hdf5(path, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/h", data=values, **options)


WRITERS = {
    "h.npy": np.save,
    "h.npz": lambda path, values: np.savez_compressed(path, h=values),
    "v6.mat": lambda path, values: savemat(path, {"h": values}),
    "v7.mat": lambda path, values: savemat(path, {"h": values}, do_compression=True),
    "v73.mat": lambda path, values: hdf5storage.savemat(str(path), {"h": values}),
    "h.h5": lambda path, values: save_hdf5(path, values, compression="gzip"),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    for name, write in WRITERS.items():
        write(folder / name, VALUES)
    return folder


@given(
    name=st.sampled_from(list(WRITERS)),
    axis=st.integers(0, 2),
    picks=st.lists(st.integers(0, 39), min_size=1),
)
def test_any_part_equals_that_part_of_the_whole(files, name, axis, picks):
    file, positions = open_arrays(files / name), np.unique(np.mod(picks, VALUES.shape[axis]))
    part = file.reader(file.choose(None))(axis, positions)
    np.testing.assert_array_equal(part, VALUES.take(positions, axis))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.95])
def test_a_truncated_file_gets_one_message(files, tmp_path, name, kept):
    content = (files / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=f"{name}: damaged, cut short"):
        read_array(tmp_path / name)


@pytest.mark.parametrize("names", [("real", "imag"), ("r", "i")])
def test_hdf5_records_of_whole_numbers_are_complex(tmp_path, names):
    save_hdf5(tmp_path / "h.h5", np.array([(1, -2), (3, 4)], [(name, "i2") for name in names]))
    assert read_array(tmp_path / "h.h5", "run.h").tolist() == [1 - 2j, 3 + 4j]


@pytest.mark.parametrize("save", [savemat, hdf5storage.savemat])
def test_fields_of_structs_have_dotted_names(tmp_path, save):
    contents = {"capture": {"rx": {"csi": VALUES}, "site": "roof"}}
    save(str(tmp_path / "s.mat"), contents)
    np.testing.assert_array_equal(read_array(tmp_path / "s.mat", "capture.rx.csi"), VALUES)


def test_a_cell_for_each_packet_is_stacked(tmp_path):
    cells = np.array([{"csi": packet} for packet in VALUES], object)
    savemat(tmp_path / "s.mat", {"trace": cells})
    np.testing.assert_array_equal(read_array(tmp_path / "s.mat", "trace.csi"), VALUES)


@pytest.mark.parametrize("name", ["h.npy", "h.npz"])
def test_pickles_are_never_loaded(tmp_path, name, monkeypatch):
    WRITERS[name](tmp_path / name, np.array([{"csi": 1}], object))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("it was unpickled"))
    with pytest.raises(InputError, match="holds pickled Python objects"):
        read_array(tmp_path / name)


def declare_too_much(path):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("h", (10**7, 100), complex, chunks=(100, 100))
    elif path.suffix == ".mat":
        savemat(path, {"h": np.ones((3, 5))})
        lengths = struct.pack("<ii", 3, 5), struct.pack("<ii", 10**6, 10**6)
        path.write_bytes(path.read_bytes().replace(*lengths))
    else:
        with (npy := path.with_suffix(".npy")).open("wb") as file:
            header = {"descr": "<c16", "fortran_order": False, "shape": (10**7, 100)}
            np.lib.format.write_array_header_1_0(file, header)
        with zipfile.ZipFile(path.with_suffix(".npz"), "w") as archive:
            archive.write(npy, "h.npy")


@pytest.mark.parametrize("name", ["h.npy", "h.npz", "h.h5", "h.mat"])
def test_a_declared_size_is_checked_before_anything_is_allocated(tmp_path, name):
    declare_too_much(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"declares 16 GB|may take 16 GB in this format"):
            read_array(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_a_damaged_row_or_column_of_a_table_is_never_dropped_silently(tmp_path):
    row = "(1.5+2j),(0.5-1j),(2.5+0j)"
    (path := tmp_path / "h.csv").write_text(f",0,1,2\nn/a,{row}\n1,{row}\n")
    assert read_array(path).tolist() == [[1.5 + 2j, 0.5 - 1j, 2.5]] * 2
    path.write_text(f",0,1,2,3\n0,{row},\n1,{row},\n")
    with pytest.raises(InputError, match="the last column, '3', has no number"):
        read_array(path)


def test_several_variables_are_listed_as_choices(tmp_path):
    np.savez(tmp_path / "h.npz", up=VALUES, down=VALUES)
    with pytest.raises(InputError, match=r"the choices are up \(40 x 6 x 3, complex128\), down"):
        read_array(tmp_path / "h.npz")
    with pytest.raises(InputError, match="did you mean 'down'"):
        read_array(tmp_path / "h.npz", "Down")


def test_a_value_that_is_not_finite_is_located_in_the_whole_array(tmp_path):
    np.save(tmp_path / "h.npy", np.where(np.arange(6)[:, None] == 4, np.nan, VALUES))
    with pytest.raises(InputError, match=r"at index \[0, 4, 0\]"):
        open_arrays(tmp_path / "h.npy").reader("h")(1, np.array([2, 4]))


def test_an_output_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyError), new_array(tmp_path / "a.npy", "a", (3,), float):
        raise KeyError
    assert not list(tmp_path.iterdir())
    with new_array(tmp_path / "a.mat", "a", VALUES.shape, complex) as array:
        array[...] = VALUES
    np.testing.assert_array_equal(loadmat(tmp_path / "a.mat")["a"], VALUES)


@pytest.mark.parametrize(
    ("name", "variable", "expected"),
    [
        *(
            (f"complex_{version}.mat", "imaginary", [[1, -1, 1 + 1j, 1 - 1j, 1j - 1, -1 - 1j, 1j]])
            for version in ("v6", "v7", "v73")
        ),
        *(
            (f"array_{version}.mat", "a2x2x2", np.dstack([[[1, 3], [4, 2]], [[1, 2], [3, 4]]]))
            for version in ("v7", "v73")
        ),
        (
            "multiDimComplexMatrix.mat",
            "in",
            np.arange(720).reshape(2, 3, 4, 5, 6, order="F") * (1 - 1j),
        ),
    ],
)
def test_files_from_matlab_itself_keep_their_values_and_axes(shared, name, variable, expected):
    np.testing.assert_array_equal(read_array(shared / "data/matlab" / name, variable), expected)
