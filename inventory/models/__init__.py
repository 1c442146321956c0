"""The models of agents, their hosts and what those can run."""

from inventory.models.admin_log import AdminAction
from inventory.models.agents import Agent, DailyUse, ErasedValue, FormerAgentName
from inventory.models.gaps import Gap, GapClosing, GapQuerySet, GapReport
from inventory.models.hosts import HOST_LIFETIME, SHORT_LIFE, Host
from inventory.models.surveys import STILL_LISTED, SURVEY_LIFETIME, Item, Snapshot, Survey, inventory_of

__all__ = [
    "HOST_LIFETIME",
    "SHORT_LIFE",
    "STILL_LISTED",
    "SURVEY_LIFETIME",
    "AdminAction",
    "Agent",
    "DailyUse",
    "ErasedValue",
    "FormerAgentName",
    "Gap",
    "GapClosing",
    "GapQuerySet",
    "GapReport",
    "Host",
    "Item",
    "Snapshot",
    "Survey",
    "inventory_of",
]
