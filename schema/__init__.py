"""The GraphQL types and their descriptions."""
