"""A result as HTML: `report.html`, which works offline, and the view in a notebook."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

import jinja2

from linklearn.report import tables
from linklearn.study.result import Result, Summary


class ShownResult(Result):
    """A result that a notebook shows as its verdict, tables and figures."""

    def _repr_html_(self) -> str:
        return _render("findings.html.jinja", self, None)


def write_report(summary: Summary, folder: Path) -> None:
    (folder / "figures").mkdir()
    page = _render("report.html.jinja", summary, folder / "figures")
    (folder / "report.html").write_text(page, encoding="utf-8")


def _render(template: str, summary: Summary, figure_folder: Path | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("linklearn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(
        result=summary,
        problems=tables.problems(summary),
        remarks_shown=tables.REMARKS_SHOWN,
        figures=list(zip(summary.figures, _drawn(summary, figure_folder), strict=True)),
        scores=tables.score_tables(summary),
        comparisons=tables.comparison_table(summary),
        costs=tables.cost_table(summary),
        knows=dict.fromkeys((each.name, each.knows) for each in summary.entrants),
    )


def _drawn(summary: Summary, folder: Path | None) -> list[str]:
    """Returns each figure as SVG in base64, and saves it in `folder` as PNG and PDF."""
    # Matplotlib takes half a second to import, which a run without a report need not spend.
    import matplotlib

    from linklearn.report.drawing import STYLE, draw, method_looks

    looks = method_looks({each.name: each.role for each in summary.entrants})
    embedded = []
    with matplotlib.rc_context(STYLE):
        for figure in summary.figures:
            canvas, svg = draw(figure, looks), BytesIO()
            if folder:
                canvas.savefig(folder / f"{figure.name}.png")
                canvas.set_layout_engine("none")  # the first save has laid it out
                canvas.savefig(folder / f"{figure.name}.pdf", metadata={"CreationDate": None})
            canvas.savefig(svg, format="svg", metadata={"Date": None})
            embedded.append(b64encode(svg.getvalue()).decode())
    return embedded
