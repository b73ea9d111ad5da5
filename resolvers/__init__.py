"""GraphQL root fields. Each authorizes, parses its input, calls one service and maps the result."""
