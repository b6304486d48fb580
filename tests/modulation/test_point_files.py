"""Users' files of points, and the commands `inspect` and `export`."""

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import linklearn
from linklearn.modulation.codebooks import as_points
from linklearn.modulation.files import read_code, read_points

POINTS = np.array([1.5 + 0.5j, -1 + 2j, 0.25 - 1j, -2 - 3j])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    out = tmp_path_factory.mktemp("points") / "result"
    study = {"task": "modulation", "snr_db": 10, "methods": ["qam"], "power_limit": "peak"}
    linklearn.run(study, out)
    return out / "models"


@pytest.mark.parametrize(
    "text",
    [
        "1.5,0.5\n-1,2\n0.25,-1\n-2,-3\n",
        "My points\n\nQ;I\n0,5;1,5\n2;-1\n\n-1;0,25\n-3;-2\n",
        "Phase noise design\n1.5,0.5\n-1,2\n0.25,-1\n-2,-3\n",
        "1.5+0.5i\n-1+2i\n0.25-1i\n-2-3i\n",
        "label,real,imag\n3,-2,-3\n0,1.5,0.5\n1,-1,2\n2,0.25,-1\n",
        "Re,Im,Bits\n-2,-3,11\n1.5,0.5,00\n0.25,-1,10\n-1,2,01\n",
        "bits,x,y\n11,-2,-3\n0,1.5,0.5\n10,0.25,-1\n1,-1,2\n",
        "4 -2 -3\n1 1.5 0.5\n2 -1 2\n3 0.25 -1\n",
        "label,point\n1,-1+2j\n0,1.5+0.5j\n2,0.25-1j\n3,-2-3j\n",
        "1.5,-1,0.25,-2\n0.5,2,-1,-3\n",
    ],
)
def test_every_spelling_gives_the_same_points(tmp_path, text):
    (path := tmp_path / "points.csv").write_text(text)
    np.testing.assert_array_equal(as_points(read_points(path)), POINTS)


def test_array_files_may_hold_labels_beside_the_points(tmp_path):
    savemat(tmp_path / "a.mat", {"symbols": POINTS[::-1], "labels": [3, 2, 1, 0], "snr": 3})
    np.save(tmp_path / "b.npy", POINTS)
    for name in ("a.mat", "b.npy"):
        np.testing.assert_array_equal(as_points(read_points(tmp_path / name)), POINTS)


def test_a_code_in_bits_becomes_bpsk(tmp_path):
    (path := tmp_path / "code.csv").write_text("0,0,0\n1,1,1\n")
    np.testing.assert_array_equal(as_points(read_code(path)), [[1, 1, 1], [-1, -1, -1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows of numbers"),
        ("real,imag\n", "has a header but no rows"),
        ("0,0\n0,0\n0,0\n", "all of them are zero"),
        ("real,imag\n1,1\n", "must hold 2 to 1,024 points, got 1"),
        ("1,2\n" * 2000, "must hold 2 to 1,024 points, got 2,000"),
        ("label,i,q\n0,1,1\n2,1,0\n2,0,1\n", "points 2 and 3 both have '2'"),
        ("label,i,q\n0,1,1\n7,1,0\n", "from 0 to 1 (or 1 in bits), got '7'"),
        ("real,imag\n1,1\nnan,0\n", "line 3, column real: must be a finite real number"),
        ("radius,angle\n1,0\n1,90\n", "must be given as real and imag"),
        ("label,real\n0,1.5\n1,-0.5\n", "must be given as real and imag"),
        ("n/a,0.5\n1,0\n0,1\n", "line 1, number 1: must be a number"),
        ("real,imag\n(1.5),0\n1,0\n", "must be a number, got '(1.5)'"),
        ("1,2,3,4.5,5\n" * 5, "must hold complex channel values"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_one_message(cli, tmp_path, text, message):
    (path := tmp_path / "points.csv").write_text(text)
    status, _, errors = cli("inspect", path)
    assert status == 2
    assert str(path) in errors
    assert message in errors


def test_inspect_describes_a_model(cli, models):
    status, output, _ = cli("inspect", models / "qam")
    assert status == 0
    assert "4 at radius 0.45; 8 at radius 1.00; 4 at radius 1.34" in output
    assert "sent 2.55 dB below the limit" in output


@pytest.mark.parametrize("name", ["points.csv", "points.MAT"])
def test_exported_points_read_back_and_overwrite_nothing(cli, models, tmp_path, name):
    command = "export", models / "qam", "--out", tmp_path / name
    assert cli(*command)[0] == 0
    points = linklearn.load(models / "qam").points
    np.testing.assert_array_equal(as_points(read_points(tmp_path / name)), points)
    assert "already exists" in cli(*command)[2]
    assert cli(*command, "--overwrite")[0] == 0


def test_the_matlab_file_has_the_level_to_send_at(cli, models, tmp_path):
    cli("export", models / "qam", "--out", tmp_path / "qam.mat")
    saved = loadmat(tmp_path / "qam.mat")
    assert np.abs(saved["amplitude"] * saved["points"]).max() == pytest.approx(1)


def test_export_names_its_formats(cli, models, tmp_path):
    status, _, errors = cli("export", models / "qam", "--out", tmp_path / "points.xlsx")
    assert status == 2
    assert "must end in .csv or .mat" in errors
