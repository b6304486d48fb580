"""The commands that train a federated study between real sites."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from linklearn.cli.study import OutFolder, StudyFile
from linklearn.core.errors import InputError, blamed_on

Insecure = Annotated[bool, typer.Option("--insecure", help="Turn TLS off, for a trial.")]

_ADDRESS = "127.0.0.1:9092"


def federate(
    study: StudyFile,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="For the sites.")] = _ADDRESS,
    certificates: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds ca.crt, server.pem and server.key.")
    ] = None,
    insecure: Insecure = False,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the first federated one.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, help="For sites to join, and for each round.")
    ] = 600,
    out: OutFolder = None,
) -> None:
    """Be the server of a federated study, until its sites have trained the model."""
    from linklearn.core.units import format_bytes
    from linklearn.federated.deployment.job import Job
    from linklearn.federated.deployment.launch import serve
    from linklearn.study.file import read_study
    from linklearn.study.folder import fresh_folder

    _require_choice("--certificates", certificates, insecure)
    read, out = read_study(study, prepared=False), out or fresh_folder(study.stem)
    with blamed_on(study):
        job = Job.of(read.task, read.methods, method, read.seed)
    # Exiting in good order takes Flower's server down too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    account = serve(job, out, listen, certificates, timeout)
    for site, values in account["nmse_db"].items():
        points = zip(values, account["snr_db"], strict=True)
        print(f"{site}: NMSE", ", ".join(f"{y:.2f} dB at {x:g} dB SNR" for y, x in points))
    up, down = (format_bytes(account[f"{way}link_bytes"]) for way in ("up", "down"))
    print(*account["remarks"], f"Sent {up} up and {down} down.", sep="\n")
    print(f"Model: {out / 'models' / job.name}")


def join(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="This site's channels.")],
    server: Annotated[str, typer.Option(metavar="HOST:PORT", help="The server.")] = _ADDRESS,
    ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate that signed the server's.")
    ] = None,
    insecure: Insecure = False,
    name: Annotated[
        str | None, typer.Option(help="This site's entry in clients.files. By default FILE's name.")
    ] = None,
) -> None:
    """Be a site of a federated study, until interrupted."""
    from linklearn.federated.deployment.launch import become_site

    _require_choice("--ca", ca, insecure)
    become_site(file, name or file.name, server, ca)


def _require_choice(option: str, given: Path | None, insecure: bool) -> None:
    if (given is None) != insecure:
        raise InputError(f"{option}: give either this for TLS, or --insecure to go without")


COMMANDS = (federate, join)
