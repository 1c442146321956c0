"""What an agent has found that it cannot do on a host."""
