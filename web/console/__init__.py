"""The support console. It reads and writes only through the GraphQL schema, with the user's API key."""
