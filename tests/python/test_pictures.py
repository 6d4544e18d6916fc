"""The report and the trajectories, as headless Chromium shows them from a local file."""

import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import Command
from playwright.sync_api import Browser, Page, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SECTIONS = [
    *"verdict table intervals densities traces pairs energy".split(),
    *"replicates fit loo priors source".split(),
]
LABELS = ["Aitkin", "<script>alert(1)</script>", '"><img src=x.png>', "</svg>&amp; Ünï"]
GROUPS = """// </pre><script>alert(2)</script> & <img src="y.png">
data { int N; int J; array[N] int<lower=1, upper=J> county; vector[N] y; }
parameters { vector[J] alpha; real<lower=0> sigma; }
model { alpha ~ normal(0, 5); sigma ~ exponential(1); y ~ normal(alpha[county], sigma); }
"""
WALL = """parameters { vector[3] x; }
model { x ~ std_normal(); target += -1e12 * square(fmax(x[3] - 1, 0)); }
"""

# The value that each mark of a class stands for, by the figure's own horizontal ticks.
READ_OFF = """(figure, name) => {
  const ticks = [...figure.querySelectorAll('.x-ticks text')].map(
    tick => [Number(tick.getAttribute('x')), Number(tick.textContent.replace('−', '-'))]);
  const [[x0, v0], [x1, v1]] = [ticks[0], ticks.at(-1)];
  const value = x => v0 + (x - x0) * (v1 - v0) / (x1 - x0);
  return [...figure.querySelectorAll(name)].map(mark => mark.getBBox()).map(
    box => [value(box.x), value(box.x + box.width)]);
}"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A tab that must meet no error or dialog, and ask for nothing but the files that it opens."""
    page = browser.new_page(offline=True)
    trouble: list[object] = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
    yield page
    page.close()
    assert trouble == []


def test_a_report_shows_labels_and_source_as_text_at_any_width(
    hmcc: Command, page: Page, tmp_path: Path
) -> None:
    (tmp_path / "a<b>.hmc").write_text(GROUPS)
    with (tmp_path / "homes.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(LABELS[row % 4], row % 4 + (row * 7 % 11) / 10) for row in range(40)]
        csv.writer(file).writerows([("county", "y"), *rows])
    hmcc("run", "a<b>.hmc", "--data", "homes.csv", "--seed", 1, "--output", "fit")
    hmcc("report", "fit")
    page.goto((tmp_path / "fit/report.html").as_uri())

    assert page.eval_on_selector_all("section", "all => all.map(one => one.id)") == SECTIONS
    assert page.inner_text("h1") == "a<b>.hmc"
    names = {f"alpha[{label}]" for label in LABELS}
    assert names < set(page.locator("#table tbody th").all_text_contents())
    assert names < set(page.locator("#traces figcaption b").all_text_contents())
    assert "alpha[Aitkin]" in page.locator("#intervals .y-ticks text").all_text_contents()
    assert page.text_content("#source pre") == GROUPS
    assert page.locator("script, img").count() == 0
    for section in SECTIONS[2:-1]:
        box = page.locator(f"#{section} .plot svg path").first.bounding_box()
        assert box and box["width"] + box["height"] > 10, section

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    heights = "all => all.map(one => one.getBoundingClientRect().height)"
    assert min(page.eval_on_selector_all(".x-ticks text", heights)) >= 9


def test_marks_lie_where_the_axes_say(hmcc: Command, page: Page, tmp_path: Path) -> None:
    (tmp_path / "m.hmc").write_text("parameters { vector[2] x; } model { x ~ normal(30, 2); }")
    hmcc("run", "m.hmc", "--seed", 1, "--output", "fit")
    hmcc("report", "fit", "--show", "x[1]")
    page.goto((tmp_path / "fit/report.html").as_uri())
    figure = page.locator("#intervals .plot").first
    assert figure.evaluate(READ_OFF, ".outer") == [pytest.approx([26.71, 33.29], abs=0.35)]
    assert figure.evaluate(READ_OFF, ".inner") == [pytest.approx([28.65, 31.35], abs=0.25)]

    # A normal in the plane has the share p of its mass within sqrt(-2 log(1 - p)) deviations.
    hmcc("trajectories", "m.hmc", "--seed", 1, "--window", "22,38,22,38", "--output", "m.svg")
    page.goto((tmp_path / "m.svg").as_uri())
    radii = [3.035, 2.146, 1.665, 1.177, 0.759]
    exact = [pytest.approx([30 - 2 * radius, 30 + 2 * radius], abs=0.08) for radius in radii]
    assert page.locator(":root").evaluate(READ_OFF, ".contour") == exact


@pytest.mark.parametrize("sampler", ["nuts", "hmc", "metropolis", "riemannian"])
def test_every_transition_is_drawn(hmcc: Command, page: Page, tmp_path: Path, sampler: str) -> None:
    (tmp_path / "a<b>&.hmc").write_text("parameters { vector[2] x; } model { x ~ logistic(0, 1); }")
    line = ["trajectories", "a<b>&.hmc", "--sampler", sampler, "--seed", 1, "--draws", 40]
    counts = json.loads(hmcc(*line, "--json").stdout)
    page.goto((tmp_path / "trajectories.html").as_uri())
    assert page.inner_text("h1").endswith(" on a<b>&.hmc")
    assert page.locator(".whole .move").count() == 40
    assert page.locator(".whole .accepted").count() == counts["accepted"] > 0
    assert page.locator(".whole .contour").count() == 5

    hmcc(*line, "--output", "m.svg")
    page.goto((tmp_path / "m.svg").as_uri())
    assert page.locator("parsererror").count() == 0
    assert str(page.text_content(".heading")).endswith(" on a<b>&.hmc")
    assert (tmp_path / "m.svg").stat().st_size < 60_000


def test_divergences_are_marked_at_a_wall(hmcc: Command, page: Page, tmp_path: Path) -> None:
    (tmp_path / "m.hmc").write_text(WALL)
    short = "--sampler hmc --metric unit --step-size 0.1 --steps 6 --seed 1".split()
    line = ["trajectories", "m.hmc", *short, "--coordinates", "x[3]", "--draws", 200, "--json"]
    counts = json.loads(hmcc(*line).stdout)
    page.goto((tmp_path / "trajectories.html").as_uri())
    assert "other 2 coordinates integrated out" in page.inner_text("main")
    marks = page.locator(".whole .plot").evaluate(READ_OFF, ".divergent")
    assert len(marks) == counts["divergent"] > 0
    assert all(0.5 < (low + high) / 2 < 1.01 for low, high in marks)

    hmcc("run", "m.hmc", *short, "--output", "fit", "--no-fail")
    hmcc("report", "fit")
    page.goto((tmp_path / "fit/report.html").as_uri())
    assert page.locator("#pairs .plot .divergent").count() == 3
    assert page.locator("#pairs .label").first.text_content() == "x[3]"
