"""The client and the server are installed apart, so each has its own copy of a few rules. Both must pass these."""
