"""The options that say how to read a file of channels. They are the keys of `[channel]`."""

from typing import Annotated, Any

import typer


def text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Variable = Annotated[str | None, text("NAME", "The array, if there are several.")]
Imaginary = Annotated[str | None, text("NAME", "The imaginary parts, if they are held apart.")]
Axes = Annotated[
    str | None, text("LIST", "In order, from sample, antenna, symbol, subcarrier, tap and part.")
]
FftSize = Annotated[int | None, text("N", "The bins to make of impulse responses.")]
Group = Annotated[str | None, text("NAME", "Labels of positions or runs to split by.")]
Subcarriers = Annotated[str | None, text("NAME", "Uneven subcarrier indices.")]
Order = Annotated[str | None, text("ascending|fft", "Of the subcarriers.")]
Unused = Annotated[str | None, text("BINS", "Such as 0-5,127, or none.")]


def items(listed: str | None) -> list[str] | None:
    return None if listed is None else [item.strip() for item in listed.split(",")]
