"""Messages, and their rendering for an audience."""

from collections.abc import Callable, Mapping
from string import Formatter
from typing import Any, Self, TypedDict

import msgspec
from msgspec import Struct

from paystate.domain.core import money
from paystate.domain.core.enums import format_label
from paystate.domain.messages.catalog import NEUTRAL_TEMPLATES
from paystate.domain.messages.codes import MessageCode

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Money(TypedDict):
    """A message parameter: an amount in minor units. `currency` is None if it is unknown."""

    amount: int
    currency: str | None


class ReportSummary(TypedDict):
    """A message parameter that describes a report. It has either `status` or `unknown_status`."""

    subject: str
    gateway_id: str | None
    money: Money | None
    status: str | None
    unknown_status: str | None


class MessageTemplates(Struct, frozen=True):
    """How one audience reads messages. A code that is not in `overrides` uses its neutral template."""

    overrides: Mapping[MessageCode, str] = {}
    format_amount: Callable[[int, str], str] = money.format_amount
    format_field: Callable[[str], str] = str
    """Converts a snake_case input name to the audience's spelling."""


DEFAULT_TEMPLATES = MessageTemplates()


class Message(Struct, frozen=True):
    """An error or anomaly message. `parameters` holds JSON values only, because anomalies store it."""

    code: MessageCode
    parameters: dict[str, Any] = {}

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Wrap text that every audience reads verbatim, such as a gateway's error message."""
        return cls(MessageCode.TEXT, {"text": text})

    def strip_reason(self) -> Self:
        """Return this message without its `reason`, which is free text and so cannot identify an anomaly."""
        return type(self)(
            self.code, {name: value for name, value in self.parameters.items() if name != "reason"}
        )

    def render(self, templates: MessageTemplates = DEFAULT_TEMPLATES) -> str:
        template = templates.overrides.get(self.code) or NEUTRAL_TEMPLATES[self.code]
        return _ParameterFormatter(templates).vformat(template, (), self.parameters)

    def __str__(self) -> str:
        return self.render()

    def __hash__(self) -> int:
        return hash((self.code, _encode_sorted(self.parameters)))


def build_money(amount: int, currency: str | None) -> Money:
    return {"amount": amount, "currency": currency}


class _ParameterFormatter(Formatter):
    """Formats Money and ReportSummary parameters, and adds the format specs `label` and `field`."""

    def __init__(self, templates: MessageTemplates) -> None:
        self._templates = templates

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, dict):
            return self._format_report(value) if "subject" in value else self._format_money(value)
        if format_spec == "label":
            return format_label(value)
        if format_spec == "field":
            return self._templates.format_field(value)
        return format(value, format_spec)

    def _format_money(self, value: Mapping[str, Any]) -> str:
        if value["currency"] is None:
            return f"{value['amount']} minor units"
        return self._templates.format_amount(value["amount"], value["currency"])

    def _format_report(self, report: Mapping[str, Any]) -> str:
        amount = report["money"] and f"of {self._format_money(report['money'])}"
        status = format_label(report["status"]) if report["status"] else f"'{report['unknown_status']}'"
        words = [report["subject"].capitalize(), report["gateway_id"], amount, "was reported", status]
        return " ".join(filter(None, words))
