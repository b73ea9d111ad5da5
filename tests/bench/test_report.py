import pytest

from bench import workloads
from bench.installation import InstallationError, prepare_installation
from bench.options import Options
from bench.publish import END_MARKER, START_MARKER, publish_result
from bench.report.result import Measurement, Result
from bench.report.tables import render_report

REFERENCE = "Paystate abc1234"


def build_result():
    rates = {
        (workloads.CAPTURE, workloads.PAYSTATE): [200, 900, 600],
        (workloads.CAPTURE, REFERENCE): [100, 300, 400],
        (workloads.NORMAL_DISK, workloads.PAYSTATE): [400] * 3,
        (workloads.SLOW_DISK, workloads.PAYSTATE): [300] * 3,
        ("Mutation orderCancel", workloads.PAYSTATE): [50] * 3,
    }
    measurements = [Measurement(*key, [{"rate": rate} for rate in rates[key]]) for key in rates]
    return Result({"Commit": "def5678"}, Options(), REFERENCE, measurements)


def parse_rows(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|") if cell.strip()] for line in lines]


def test_report_pairs_reference_ratios_by_round():
    assert [workloads.CAPTURE, "2", "1.5 to 3"] in parse_rows(render_report(build_result()))


def test_publish_writes_only_headline_rows(tmp_path):
    result_file, page = tmp_path / "result.json", tmp_path / "page.md"
    build_result().save(result_file)
    page.write_text(f"Before\n{START_MARKER}\nOutdated\n{END_MARKER}\nAfter\n")

    publish_result(result_file, page)

    text = page.read_text()
    assert [row for row in parse_rows(text) if not row[0].startswith("-")] == [
        ["Setting"],
        ["Commit", "def5678"],
        ["Rounds", "3 of 2 s"],
        ["Workload", "System", "Per second", "Range", "p50 ms", "p99 ms", "MiB"],
        [workloads.CAPTURE, "Paystate", "600", "200 to 900"],
        ["Workload", "Measurement", "Result"],
        [workloads.SLOW_DISK, "rate with 2 ms added per flush ÷ rate without", "0.75"],
    ]
    assert (text[:7], text[-6:], "Outdated" in text) == ("Before\n", "After\n", False)
    assert ">600</text>" in page.with_suffix(".svg").read_text()


def test_unknown_revision_is_rejected():
    with pytest.raises(InstallationError, match="'no-such-revision' is neither a git revision nor"):
        prepare_installation("no-such-revision")
