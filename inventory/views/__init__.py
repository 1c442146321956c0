"""The pages of hosts and gaps."""
