"""Business rules as pure functions. Nothing here reads a clock, a database or the network."""
