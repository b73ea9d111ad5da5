from string import Formatter

from paystate.domain.messages.catalog import NEUTRAL_TEMPLATES
from paystate.domain.messages.codes import MessageCode
from paystate.domain.messages.models import Message, build_money
from paystate.web.console.messages import CONSOLE_TEMPLATES


def get_parameter_names(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_overrides_use_only_parameters_of_their_code():
    for code, template in CONSOLE_TEMPLATES.overrides.items():
        assert get_parameter_names(template) <= get_parameter_names(NEUTRAL_TEMPLATES[code]), code


def test_amount_parameters_are_formatted_and_gateway_text_is_unchanged():
    parameters = {"amount": build_money(123_456, "INR"), "reason": "Limit of 5.00 USD exceeded."}
    text = Message(MessageCode.REFUND_STUCK, parameters).render(CONSOLE_TEMPLATES)
    assert "₹1,234.56" in text
    assert "Limit of 5.00 USD exceeded." in text
