"""Imports the orders of a legacy system."""
