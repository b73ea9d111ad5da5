"""The exception for top-level GraphQL errors that are safe to show to clients."""

from graphql import GraphQLError


class ApiError(GraphQLError):
    """An expected failure, returned to the client with `extensions.code` and not logged."""

    def __init__(
        self, code: str, message: str, *, http_status: int = 200, retry_after: float | None = None
    ) -> None:
        super().__init__(message, extensions={"code": code})
        self.code = code
        self.http_status = http_status
        self.retry_after = retry_after
