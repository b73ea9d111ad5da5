"""The load generator that all targets share."""
