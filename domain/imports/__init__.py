"""The rules for importing the orders of a legacy system."""
