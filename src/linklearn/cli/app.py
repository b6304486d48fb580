"""The table of commands, and the one place where bad input becomes exit status 2."""

import sys
from io import TextIOWrapper

import typer

from linklearn.cli import estimate, federated, files, mdp, study
from linklearn.core.errors import InputError

app = typer.Typer(
    help="Does a learned method beat the best classical one on your link?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (study, estimate, files, federated, mdp):
    for command in module.COMMANDS:
        app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an older code page lacks γ and the like
    try:
        app(arguments, prog_name="linklearn")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
