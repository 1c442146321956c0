"""The server: worker processes, the ASGI application, middleware, error pages and background threads."""
