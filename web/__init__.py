"""The support console and the checkout page."""
