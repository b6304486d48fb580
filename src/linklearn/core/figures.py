"""Figures as data. Tasks describe them, the result folder stores them, the report draws them."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pydantic

Numbers = Annotated[
    Sequence[float] | np.ndarray,
    pydantic.PlainValidator(lambda values: np.asarray(values, dtype=float)),
    pydantic.PlainSerializer(lambda values: values.tolist()),
]


class _Data(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        ser_json_inf_nan="null",
        defer_build=True,
    )


class Series(_Data):
    """One line or set of points. A label that is a method's name gets that method's look.

    Attributes:
        style: `line` has markers and `curve` has none; `reference` is a black guide line.
        low, high: The ends of an interval around each `y`.
        texts: One text to write beside each point.
    """

    label: str
    x: Numbers
    y: Numbers
    style: Literal["line", "curve", "points", "reference"] = "line"
    low: Numbers | None = None
    high: Numbers | None = None
    texts: Sequence[str] = ()


class Image(_Data):
    """A matrix of values, drawn under a panel's series with row 0 at the top of `extent`.

    Attributes:
        label: Of the colour bar. Without one, the values are classes and there is no bar.
        extent: (left, right, bottom, top). By default cell (row, column) lies at y = row and
            x = column, with row 0 on top.
        texts: One text for each cell, by row.
        limits: The ends of the colour scale, so that panels can share one.
    """

    values: Numbers
    label: str = ""
    extent: tuple[float, float, float, float] | None = None
    texts: Sequence[Sequence[str]] = ()
    limits: tuple[float, float] | None = None


class Panel(_Data):
    """One pair of axes. Labels carry their units."""

    x_label: str
    y_label: str
    series: Sequence[Series] = ()
    image: Image | None = None
    title: str = ""
    x_log: bool = False
    y_log: bool = False
    equal_aspect: bool = False


class Figure(_Data):
    """Panels side by side.

    Attributes:
        name: Of its files in `figures/`.
        ticks: The place and the text of each mark on the x axes. By default they are automatic.
    """

    name: str = pydantic.Field(pattern=r"^[a-z0-9-]+$")
    title: str
    caption: str
    panels: Sequence[Panel]
    ticks: Sequence[tuple[float, str]] = ()
