"""The PostgreSQL backend, and its prepared statements."""
