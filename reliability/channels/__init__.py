"""Channels, and the queueing and sending of their messages by webhook, chat and email."""
