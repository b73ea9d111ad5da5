"""The systems under test. Each seeds its orders, builds its requests and verifies the results."""
