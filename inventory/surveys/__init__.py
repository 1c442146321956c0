"""Recording and reading surveys: what a host was found to have, and how recently."""
