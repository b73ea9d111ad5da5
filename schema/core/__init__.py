"""Scalars, enums, errors and helpers that all types use."""
