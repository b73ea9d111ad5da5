"""Reads a legacy orders table for `paystate import`, and reports the result."""
