"""The score and its evidence. Pure functions, which need no Django."""
