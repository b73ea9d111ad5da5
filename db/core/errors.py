"""Errors that are reported to the operator instead of an API client."""


class OperatorError(Exception):
    """A problem that the operator can fix. The message is one sentence and contains no secret."""
