"""The `linklearn` command: it parses arguments and prints. Commands import what they need."""

from linklearn.cli.app import main

__all__ = ["main"]
