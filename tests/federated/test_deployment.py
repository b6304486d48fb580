"""A server and its sites: first through a plain function call, then on Flower over TLS."""

import datetime
import ipaddress
import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import tomli_w

import linklearn
from linklearn import InputError
from linklearn.channels import Grid, Tdl
from linklearn.core.errors import MethodFailed
from linklearn.federated.deployment.coordinator import Coordinator
from linklearn.federated.deployment.job import Job, Letter
from linklearn.federated.deployment.site import answer
from linklearn.federated.trainer import packed
from linklearn.study.file import read_study

LINKLEARN = [sys.executable, "-c", "from linklearn.cli import main; main()"]


@pytest.fixture
def tables(tmp_path):
    """Two sites that differ in delay spread, in power and in how much data they hold."""
    files = {"north é.npy": (40, 100, 1.0), "south.npy": (80, 600, 2.0)}
    for name, (count, spread_ns, scale) in files.items():
        channels = Tdl(model="tdl-c", delay_spread_ns=spread_ns).sample(count, Grid(subcarriers=16))
        np.save(tmp_path / name, scale * channels[:, 0, 0])
    return {
        "task": "federated",
        "methods": ["scaffold"],
        "rounds": 2,
        "local_steps": 5,
        "estimator": {"use": "mlp", "hidden": [8], "batch_size": 8},
        "clients": {"files": [str(tmp_path / name) for name in files]},
        "pilots": {"every": 4},
    }


class Direct:
    """Calls each site in this process. `spoil` may change a reply on its way."""

    def __init__(self, job, spoil=lambda node, letter, reply: reply):
        self.files, self.spoil = job.task.clients.files, spoil
        self.states = [{} for _ in self.files]

    def nodes(self):
        return range(len(self.files))

    def exchange(self, letters, timeout_s):
        replies = {}
        for node, letter in letters.items():
            letter = Letter(json.loads(json.dumps(letter.header)), letter.arrays)
            reply = answer(letter, self.files[node], self.files[node].name, self.states[node])
            if (reply := self.spoil(node, letter, reply)) is not None:
                replies[node] = reply
        return replies


def job_of(tables):
    study = read_study(tables, prepared=False)
    return Job.of(study.task, study.methods, None, study.seed)


def deploy(tables, *spoil):
    job = job_of(tables)
    return Coordinator(job, Direct(job, *spoil), 60, print).train()


def simulate(tables):
    result = linklearn.run(tables)
    rows = result.table[result.table["metric"].str.endswith("_bytes")]
    return result.models["scaffold"], dict(zip(rows["metric"], rows["value"], strict=True))


def test_sites_pool_their_spectra_and_match_the_simulator(tables):
    tables |= {"estimator": {"use": "lista", "layers": 1, "learn": "thresholds", "batch_size": 8}}
    deployed, (simulated, sent) = deploy(tables), simulate(tables)
    observed = np.exp(1j * np.arange(8)).reshape(2, 1, 1, 4)
    np.testing.assert_allclose(deployed.model(observed, 0.1), simulated(observed, 0.1), atol=1e-4)
    assert {name: deployed.account[name] for name in sent} == sent


@pytest.mark.parametrize(
    ("fault", "spoilt"),
    [
        ("NaN or infinity", lambda arrays: Letter({}, {k: v * np.nan for k, v in arrays.items()})),
        ("a wrong shape", lambda arrays: Letter({}, {k: v[1:] for k, v in arrays.items()})),
        ("nothing", lambda arrays: None),
        ("nothing", lambda arrays: "its disk is full"),
    ],
)
def test_the_model_survives_a_faulty_site(tables, fault, spoilt):
    def spoil(node, letter, reply):
        return spoilt(reply.arrays) if node and letter.header["step"] != "greet" else reply

    deployed = deploy(tables, spoil)
    assert deployed.account["left_out"] == {fault: 2}
    assert list(deployed.account["nmse_db"]) == ["north é.npy"]
    estimates = deployed.model(np.ones((1, 1, 1, 4), complex), return_variance=True)
    assert np.isfinite(estimates).all()


def test_a_training_without_any_update_fails(tables):
    with pytest.raises(MethodFailed, match="4 of 4 updates were left out"):
        deploy(tables, lambda node, letter, reply: reply if "round" not in letter.header else None)


def test_a_site_that_cannot_join_is_named_with_its_reason(tables):
    job = job_of(tables)
    post = Direct(job, lambda node, letter, reply: "no such variable" if node else reply)
    with pytest.raises(
        InputError, match=r"south\.npy did not join within 0\.5 s; no such variable"
    ):
        Coordinator(job, post, 0.5, print)


def test_sites_are_told_no_folder(tables, tmp_path):
    assert tmp_path.name not in json.dumps(job_of(tables).to_table())


@pytest.mark.parametrize("command", ["federate", "join"])
def test_tls_is_on_unless_turned_off(cli, command):
    status, _, errors = cli(command, "some.file")
    assert status == 2
    assert "TLS" in errors


def write_certificates(folder):
    """A self-signed one, which is then its own authority."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(loopback, False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    for file in ("ca.crt", "server.pem"):
        (folder / file).write_bytes(certificate.public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "server.key").write_bytes(key.private_bytes(pem, *plain))


def test_a_superlink_and_two_supernodes_match_the_simulator(tables, tmp_path):
    pytest.importorskip("flwr")
    simulated, sent = simulate(tables)
    write_certificates(tmp_path)
    # The server's copy of the study lies where the sites' files do not.
    files, study = tables["clients"]["files"], tmp_path / "server" / "study.toml"
    study.parent.mkdir()
    names = [file.rpartition(os.sep)[2] for file in files]
    study.write_text(tomli_w.dumps(tables | {"clients": {"files": names}}), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as trial:
        address = f"127.0.0.1:{trial.getsockname()[1]}"

    out = tmp_path / "out"
    commands = [
        ["federate", study, "--listen", address, "--certificates", tmp_path, "--out", out],
        *(["join", file, "--server", address, "--ca", tmp_path / "ca.crt"] for file in files),
    ]
    processes = [subprocess.Popen([*LINKLEARN, *each], start_new_session=True) for each in commands]
    try:
        assert processes[0].wait(900) == 0
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    deployed = linklearn.load(out / "models" / "scaffold")
    weights = [packed(model.filter.weights) for model in (deployed, simulated)]
    np.testing.assert_allclose(*weights, atol=1e-6)
    account = json.loads((out / "deployment.json").read_bytes())
    assert {name: account[name] for name in sent} == sent
    assert account["left_out"] == {}
    assert list(account["nmse_db"]) == names
