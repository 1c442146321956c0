"""Selfmodel's client. The names in `__all__` are its public API; the modules inside may change.

The folders' `__init__.py` files export nothing, so that the hook can load one module without its neighbours.
"""

__version__ = "0.1.0"
__all__ = ["Client", "Delivery", "Verdict", "Work"]

# The hook runs before every prompt, so the modules that it needs import neither `typing` nor the public API.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from selfmodel_client.client import Client
    from selfmodel_client.inventory.queries import Verdict
    from selfmodel_client.outcomes.tracking import Work
    from selfmodel_client.transport.delivery import Delivery
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from selfmodel_client import client

        return getattr(client, name)
