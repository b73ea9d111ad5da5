"""Settings, the ASGI application, webhook routes and the command line."""
