"""What knows nothing of agents: text, dates, decoding, errors, ids, and helpers for SQL, forms, pages and the API."""
