import re

import pytest

from paystate.domain.messages.catalog import NEUTRAL_TEMPLATES
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, MessageTemplates, build_money


def test_every_code_has_a_template_without_graphql_names():
    assert set(NEUTRAL_TEMPLATES) == set(MessageCode)
    assert [template for template in NEUTRAL_TEMPLATES.values() if re.search("[a-z][A-Z]", template)] == []


@pytest.mark.parametrize(
    ("currency", "expected"),
    [("INR", "15.00 INR"), ("JPY", "1500 JPY"), ("KWD", "1.500 KWD"), (None, "1500 minor units")],
)
def test_amount_is_formatted_in_its_currency(currency, expected):
    message = Message(MessageCode.NEGATIVE_NET, {"excess": build_money(1_500, currency)})
    assert message.render() == f"Refunds and chargebacks exceed the captured amount by {expected}."


def test_audience_overrides_templates_and_formatting():
    templates = MessageTemplates({MessageCode.REFUND_FAILED: "Retry {amount}."}, "{}/{}".format, str.upper)
    assert (
        Message(MessageCode.REFUND_FAILED, {"amount": build_money(5, "INR")}).render(templates)
        == "Retry 5/INR."
    )
    assert (
        Message(MessageCode.GATEWAY_ID_IN_USE, {"field": "id"}).render(templates)
        == "This ID belongs to another order."
    )


def test_plain_text_is_not_interpreted():
    assert Message.from_text("{text} 1.00 INR {0.__class__}").render() == "{text} 1.00 INR {0.__class__}"


def test_identity_ignores_parameter_order():
    parameters = {"gateway": "card", "reason": "Down."}
    messages = {
        Message(MessageCode.MISMATCH_UNREADABLE, dict(items))
        for items in (parameters.items(), reversed(parameters.items()))
    }
    assert len(messages) == 1


def test_rewording_a_reason_keeps_the_identity_of_a_message():
    before, after, other_gateway = (
        Message(MessageCode.MISMATCH_UNREADABLE, {"gateway": gateway, "reason": reason})
        for gateway, reason in [
            ("stripe", "No amount."),
            ("stripe", "amount is missing."),
            ("eu", "No amount."),
        ]
    )
    assert before.strip_reason() == after.strip_reason() != other_gateway.strip_reason()
