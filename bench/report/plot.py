"""Renders the main workloads' rates as an SVG bar chart. Each workload has its own zero-based scale."""

from html import escape

from bench import workloads
from bench.report.result import Result
from bench.report.summary import select_headline_measurements
from bench.report.tables import format_number

CHART_TITLE = "Operations per second of Paystate and its baselines"
CHART_WORKLOADS = (
    workloads.CAPTURE,
    workloads.WEBHOOK,
    workloads.READ_ORDER,
    workloads.READ_PAGE,
    workloads.FAN_OUT,
)
WIDTH, MARGIN, BAR_X, MAX_BAR_WIDTH, LINE_HEIGHT = 720, 16, 96, 540, 22
PAYSTATE_COLOR, DEFAULT_COLOR = "#1a6fb5", "#a3acb5"


def render_chart(result: Result) -> str:
    elements, y = [], MARGIN
    for workload in CHART_WORKLOADS:
        rates = {
            measurement.target: measurement.get_median("rate")
            for measurement in select_headline_measurements(result)
            if measurement.workload == workload
        }
        if not rates:
            continue
        elements.append(_render_text(MARGIN, y, f"{workload}, per second", 'font-weight="600"'))
        for target, rate in rates.items():
            y += LINE_HEIGHT
            bar_width = MAX_BAR_WIDTH * rate / max(rates.values())
            color = PAYSTATE_COLOR if target == workloads.PAYSTATE else DEFAULT_COLOR
            elements += [
                _render_text(BAR_X - 8, y, target, 'text-anchor="end"'),
                f'<rect x="{BAR_X}" y="{y}" width="{bar_width:.1f}" height="16" fill="{color}"/>',
                _render_text(BAR_X + bar_width + 6, y, format_number(rate)),
            ]
        y += LINE_HEIGHT + MARGIN
    opening_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" width="{WIDTH}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">'
    )
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([opening_tag, f"<title>{CHART_TITLE}</title>", background, *elements, "</svg>", ""])


def _render_text(x: float, top: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{top + 13}" {attributes}>{escape(text)}</text>'
