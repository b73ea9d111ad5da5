"""The baseline: a conventional payments service on stock Strawberry and uvicorn."""
