"""The HTTP listener and protocol limits."""
