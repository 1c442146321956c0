"""The machines that an agent runs on."""

from inventory.hosts.registry import ensure_host, find_host, get_host, hosts_by_key, see_host, set_host_archived

__all__ = ["ensure_host", "find_host", "get_host", "hosts_by_key", "see_host", "set_host_archived"]
