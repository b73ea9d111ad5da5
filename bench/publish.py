"""`python -m bench.publish RESULT` regenerates the tables and the chart of docs/performance.md."""

import sys
from pathlib import Path

import msgspec
import typer

from bench.installation import ROOT
from bench.options import MIN_ROUND_SECONDS, MIN_ROUNDS
from bench.report.plot import CHART_TITLE, render_chart
from bench.report.result import load_result
from bench.report.summary import render_summary, select_headline_measurements

DEFAULT_PAGE = ROOT / "docs" / "performance.md"
START_MARKER, END_MARKER = "<!-- results -->", "<!-- end of results -->"


def publish_result(result_file: Path, page: Path = DEFAULT_PAGE) -> None:
    """Replace the page's results, and the chart next to it, with those of one run."""
    if not result_file.is_file():
        sys.exit(f"{result_file} is not a file.")
    try:
        result = load_result(result_file)
    except msgspec.DecodeError as error:
        sys.exit(f"{result_file} is not a benchmark result: {error}")
    if result.failures:
        sys.exit(f"Cannot publish {result_file}: it has failures in {', '.join(result.failures)}.")
    if not select_headline_measurements(result):
        sys.exit(f"Cannot publish {result_file}: it has none of the headline measurements.")
    if not result.options.has_full_rounds:
        sys.exit(
            f"Cannot publish {result_file}: the minimum is {MIN_ROUNDS} rounds of {MIN_ROUND_SECONDS} s."
        )
    prefix, _, remainder = page.read_text().partition(START_MARKER)
    _, end_marker, suffix = remainder.partition(END_MARKER)
    if not end_marker:
        sys.exit(f"{page} must contain the lines {START_MARKER} and {END_MARKER}.")
    chart_path = page.with_suffix(".svg")
    chart_path.write_text(render_chart(result))
    blocks = [START_MARKER, f"![{CHART_TITLE}]({chart_path.name})", render_summary(result), END_MARKER]
    page.write_text(prefix + "\n\n".join(blocks) + suffix)


if __name__ == "__main__":
    typer.run(publish_result)
