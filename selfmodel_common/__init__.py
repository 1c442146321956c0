"""Helpers that know nothing of agents: text, times, errors, SQL, threads, forms, pages and the API's base types."""
