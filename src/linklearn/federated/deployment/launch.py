"""Starts Flower's programs, with TLS on, and with telemetry, update checks and installs off."""

import json
import os
import socket
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import TYPE_CHECKING, Any, NoReturn

import platformdirs
import tomli_w

from linklearn.core.errors import InputError
from linklearn.io.atomic import require_free, staged

if TYPE_CHECKING:
    from linklearn.federated.deployment.job import Job

ACCOUNT = "deployment.json"
FAILURE = "failure.txt"

_LOOPBACK = "127.0.0.1"
_APP = "linklearn.federated.deployment.flower"
_CERTIFICATES = {
    "--ssl-ca-certfile": "ca.crt",
    "--ssl-certfile": "server.pem",
    "--ssl-keyfile": "server.key",
}


def serve(
    job: "Job", out: Path, address: str, certificates: Path | None, timeout_s: float
) -> dict[str, Any]:
    """Runs a SuperLink until the job is done, and returns the account that it leaves in `out`.

    Args:
        certificates: A folder with ca.crt, server.pem and server.key. None turns TLS off.
    """
    host, port = _split(address, "--listen")
    security, connection = ["--insecure"], dict[str, Any](insecure=True)
    if certificates:
        files = {flag: _file(certificates / name) for flag, name in _CERTIFICATES.items()}
        security = [word for pair in files.items() for word in pair]
        connection = {"root-certificates": files["--ssl-ca-certfile"]}
    require_free(out)
    reached = _LOOPBACK if host == "0.0.0.0" else host
    with TemporaryDirectory() as scratch, staged(out.resolve()) as draft:
        home, environment = Path(scratch), _environment(Path(scratch))
        draft.mkdir()
        config = {"job": json.dumps(job.to_table()), "out": str(draft), "timeout-s": timeout_s}
        _write_app(home / "app", config)
        links = {"default": "own", "own": {"address": f"{reached}:{port}", **connection}}
        (home / "config.toml").write_text(tomli_w.dumps({"superlink": links}), encoding="utf-8")
        _free_port(host, port)
        options = ["--host", host, "--port", str(port), *security]
        with _superlink(options, (reached, port), environment, home / "superlink.log"):
            subprocess.run(["flwr", "run", home / "app", "own", "--stream"], env=environment)
        if (draft / FAILURE).exists():
            raise InputError((draft / FAILURE).read_text(encoding="utf-8"))
        if not (draft / ACCOUNT).exists():
            raise InputError("Flower ended without a model; its messages above say why")
    return json.loads((out / ACCOUNT).read_bytes())


def become_site(file: Path, name: str, server: str, authority: Path | None) -> NoReturn:
    """Replaces this process with a SuperNode.

    Args:
        authority: The certificate that signed the server's. None turns TLS off.
    """
    _split(server, "--server")
    security = ["--root-certificates", _file(authority)] if authority else ["--insecure"]
    # Flower's parser of this option cannot take every character that a path may hold.
    config = f'file="{_file(file).encode().hex()}" name="{name.encode().hex()}"'
    own = ["--host", _LOOPBACK, "--port", str(_free_port(_LOOPBACK, 0))]
    command = ["flower-supernode", "--superlink", server, *security, *own, "--node-config", config]
    os.execvpe(
        command[0], command, _environment(platformdirs.user_cache_path("linklearn") / "flower")
    )


def _environment(home: Path) -> dict[str, str]:
    if find_spec("flwr") is None:
        raise InputError("deployment needs Flower: pip install 'linklearn[flower]'")
    return os.environ | {
        "FLWR_HOME": str(home),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        # Flower's programs start one another by name.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
    }


def _write_app(folder: Path, config: dict[str, Any]) -> None:
    """It holds no code of its own: the server and the sites each run their installed linklearn."""
    components = {"serverapp": "app:server_app", "clientapp": "app:client_app"}
    app = {"publisher": "linklearn", "components": components, "config": config}
    about = {"description": "Federated channel estimation", "license": "MIT"}
    project = {"name": "linklearn-federated", "version": "1.0.0", **about}
    folder.mkdir()
    tables = {"project": project, "tool": {"flwr": {"app": app}}}
    (folder / "pyproject.toml").write_text(tomli_w.dumps(tables), encoding="utf-8")
    code = f"import {_APP} as app\n\nserver_app = app.server_app\nclient_app = app.client_app\n"
    (folder / "app.py").write_text(code, encoding="utf-8")


@contextmanager
def _superlink(
    options: list[str], address: tuple[str, int], environment: dict[str, str], log: Path
) -> Iterator[None]:
    command = ["flower-superlink", "--disable-runtime-dependency-installation", *options]
    with (
        log.open("w") as sink,
        subprocess.Popen(command, env=environment, stdout=sink, stderr=sink) as process,
    ):
        try:
            while not _listens(address):
                if process.poll() is not None:
                    last = log.read_text(errors="replace").strip().splitlines()[-3:]
                    raise InputError(f"the server did not start: {' '.join(last)}")
                sleep(0.2)
            yield
        finally:
            process.terminate()


def _listens(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def _free_port(host: str, port: int) -> int:
    """Any free one for port 0."""
    try:
        with socket.create_server((host, port)) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        raise InputError(f"--listen: cannot listen on {host}:{port}: {error.strerror}") from None


def _split(address: str, option: str) -> tuple[str, int]:
    host, _, port = address.partition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise InputError(f"{option}: must be HOST:PORT, such as 127.0.0.1:9092, got {address!r}")
    return host, int(port)


def _file(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    return str(path.resolve())
