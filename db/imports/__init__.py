"""The queries of an order import."""
