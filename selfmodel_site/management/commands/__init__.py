"""The commands of `selfmodel-server`."""
