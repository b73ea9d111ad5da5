from string import Formatter

import pytest

from paystate.domain.messages.catalog import NEUTRAL_TEMPLATES
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.schema.core.messages import API_TEMPLATES


def get_parameter_names(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("code", API_TEMPLATES.overrides)
def test_override_uses_only_parameters_of_neutral_template(code):
    assert get_parameter_names(API_TEMPLATES.overrides[code]) <= get_parameter_names(NEUTRAL_TEMPLATES[code])


@pytest.mark.parametrize(
    ("message", "graphql_name"),
    [
        (Message(MessageCode.REFUND_OWED_EXTERNAL, {"amount": build_money(100, "INR")}), "refundReport"),
        (Message(MessageCode.REFUND_OWED_UNVERIFIED, {"amount": build_money(100, "INR")}), "refundSend"),
        (Message(MessageCode.IDEMPOTENCY_KEY_REUSED, {"field": "idempotency_key"}), "idempotencyKey"),
    ],
)
def test_only_api_message_contains_graphql_name(message, graphql_name):
    assert graphql_name in message.render(API_TEMPLATES)
    assert graphql_name not in message.render()
