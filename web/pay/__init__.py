"""The hosted checkout page, and the JavaScript client that merchants can import."""
