"""Request context, input validation, pagination and loaders that all resolvers use."""
