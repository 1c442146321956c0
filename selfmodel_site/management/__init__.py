"""The server's commands, and the demo's made-up data."""
