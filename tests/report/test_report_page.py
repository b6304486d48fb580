import html
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.colors import to_hex

from linklearn.core.figures import Figure, Panel, Series
from linklearn.core.method import Role
from linklearn.report.drawing import STYLE, draw, method_looks


def test_the_page_leads_with_the_verdict_and_stands_alone(swept):
    result, folder = swept
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.startswith("<!doctype html>")
    assert html.unescape(re.search('<p class="verdict">(.*?)</p>', page)[1]) == str(result.verdict)
    assert page.index('"verdict"') < page.index("<figure>") < page.index("<table>")
    assert {source[:5] for source in re.findall('(?:src|href)="(.*?)"', page)} == {"data:"}
    assert "data.txt" in page
    assert str(folder.parent) not in page
    saved = {path.name for path in (folder / "figures").iterdir()}
    assert saved == {"sweep-1.png", "sweep-1.pdf", "loss.png", "loss.pdf"}


def test_a_users_text_stays_text(cli, swept, hostile):
    result, folder = swept
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert f"<td>{hostile}</td>" in html.unescape(page)
    for name in ("results.csv", "curves.csv"):
        assert set(pd.read_csv(folder / name)["data.name"]) == {"plain", f"'{hostile}"}
    assert hostile in set(result.table["data.name"])
    assert all(path.parent.parent.parent.name == "models" for path in folder.rglob("model.json"))


def test_report_rebuilds_the_same_files_without_the_data_or_the_task(cli, swept, hostile, tmp_path):
    copy = shutil.copytree(swept[1], tmp_path / "copy")
    shutil.rmtree(copy / "figures")
    (copy / "report.html").unlink()
    status, printed, _ = cli("report", copy)
    assert status == 0
    assert hostile in printed
    assert "\x1b" not in printed
    for name in ("report.html", "figures/sweep-1.png", "figures/loss.pdf"):
        assert (copy / name).read_bytes() == (swept[1] / name).read_bytes()

    (copy / "scores/summary.json").write_text("{}")
    status, _, error = cli("report", copy)
    assert status == 2
    assert "summary.json: is damaged" in error


def test_a_notebook_shows_the_verdict_tables_and_figures(swept):
    result, _ = swept
    shown = result._repr_html_()
    assert str(result.verdict) in html.unescape(shown)
    assert shown.count("<img") == len(result.figures) == 2
    assert f"{result.table['value'][0]:.3f} ±" in shown
    assert "<html" not in shown
    rules = re.search("<style>(.*?)</style>", shown, re.DOTALL)[1].strip().splitlines()
    assert all(rule.startswith(".linklearn") for rule in rules)
    assert repr(result).endswith(str(result.verdict))


@pytest.mark.parametrize("count", [1, 7, 14])
def test_each_method_has_one_colour_and_nothing_else_has_it(count):
    roles = {f"m{number}": Role.LEARNED for number in range(count)} | {"genie": Role.BOUND}
    looks = method_looks(roles)
    assert len({look["color"] for look in looks.values()}) == len(roles)

    def colours(*labels):
        styles = {"truth": "reference", "pilots": "points"}
        series = [Series(label=n, x=[0], y=[0], style=styles.get(n, "line")) for n in labels]
        panel = Panel(x_label="x", y_label="y", series=series)
        canvas = draw(Figure(name="a", title="", caption="", panels=[panel]), looks)
        return {line.get_label(): to_hex(line.get_color()) for line in canvas.axes[0].get_lines()}

    methods, mixed = colours(*roles), colours("truth", "pilots", "other", "m0")
    assert mixed.pop("m0") == methods["m0"]
    assert len(set(mixed.values()) - set(methods.values())) == 3


_PROBE = """<script>onload = () => document.write(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    width: page.documentElement.clientWidth,
    needed: page.documentElement.scrollWidth,
    verdictTop: page.querySelector(".verdict").getBoundingClientRect().top,
    images: [...page.images].map(image => image.naturalWidth && image.width),
  }))))</script>"""


def test_a_browser_shows_the_page_wide_and_narrow(swept, tmp_path):
    browsers = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (browser := next(filter(None, browsers), None)):
        pytest.skip("there is no Chromium")
    page = html.escape((swept[1] / "report.html").read_text(encoding="utf-8"))
    frames = [f'<iframe width={w} height=700 srcdoc="{page}"></iframe>' for w in (1280, 360)]
    probe = tmp_path / "probe.html"
    probe.write_text(f'<meta charset="utf-8">{"".join(frames)}{_PROBE}', encoding="utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command = [browser, *flags, *offline, "--dump-dom", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    wide, narrow = json.loads(re.search(r"<body>(\[.*\])", shown)[1])
    assert narrow["width"] <= 360 < 1200 < wide["width"]
    for view in (wide, narrow):
        assert view["needed"] <= view["width"]
        assert view["verdictTop"] < 300
        assert len(view["images"]) == 2
        assert min(view["images"]) >= 300


@pytest.mark.parametrize(
    "ends", [(2e-6, 2e-6), (1.1e5, 1.3e5), (2e-6, 6e-6), (3, 28), (1.3e-6, 7e-5), (1, 1e6)]
)
def test_labels_on_a_logarithmic_axis_are_several_and_apart(ends):
    series = [Series(label="net", x=ends, y=[1, 2])]
    panel = Panel(x_label="x", y_label="y", series=series, x_log=True)
    with rc_context(STYLE):
        canvas = draw(Figure(name="cost", title="", caption="", panels=[panel] * 3), {})
        canvas.draw_without_rendering()
    axes = canvas.axes[0]
    left, right = axes.get_xlim()
    shown = [
        label.get_window_extent()
        for label in axes.get_xticklabels(which="both")
        if label.get_text() and left <= label.get_position()[0] <= right
    ]
    assert len(shown) >= 2
    assert all(box.count_overlaps(shown) == 1 for box in shown)
