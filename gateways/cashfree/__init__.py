"""The Cashfree adapter."""
