"""`report.html`, one file that works offline, and the figures beside it."""

from base64 import b64encode
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import jinja2

from linklearn.core.options import FOR_SHARING
from linklearn.report import tables
from linklearn.study.result import Result


def write_report(result: Result, folder: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("linklearn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        result=result,
        problems=tables.problems(result),
        figures=list(zip(result.figures, _write_figures(result, folder / "figures"), strict=True)),
        scores=tables.score_tables(result),
        comparisons=tables.comparison_table(result),
        costs=tables.cost_table(result),
        study=result.study.to_toml(FOR_SHARING),
        version=version("linklearn"),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _write_figures(result: Result, folder: Path) -> list[str]:
    """Saves each figure as PNG and PDF, and returns them all as SVG in base64."""
    # Matplotlib takes half a second to import, which a run without a report need not spend.
    import matplotlib

    from linklearn.report.drawing import STYLE, draw, method_looks

    folder.mkdir()
    looks = method_looks({name: sheet.role for name, sheet in result.sheets.items()})
    embedded = []
    with matplotlib.rc_context(STYLE):
        for figure in result.figures:
            canvas, svg = draw(figure, looks), BytesIO()
            canvas.savefig(folder / f"{figure.name}.png")
            canvas.set_layout_engine("none")  # the first save has laid it out
            canvas.savefig(folder / f"{figure.name}.pdf")
            canvas.savefig(svg, format="svg", metadata={"Date": None})
            embedded.append(b64encode(svg.getvalue()).decode())
    return embedded
