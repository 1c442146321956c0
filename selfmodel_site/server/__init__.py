"""What stands between a connection and a view: workers, middleware and error pages."""
