"""Storing outcomes as samples, and the replays that keep their scores right and verify them."""
