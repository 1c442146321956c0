"""Finding domains and describing them."""

from reliability.domains.lookup import domains_by_key, find_domain, get_domain, weak_domain_names
from reliability.domains.states import StateReader, state_of, states_of

__all__ = ["StateReader", "domains_by_key", "find_domain", "get_domain", "state_of", "states_of", "weak_domain_names"]
