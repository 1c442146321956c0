"""The score, its evidence and its verdict, as pure functions that need no Django."""
