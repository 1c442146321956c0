"""Reading settings from the environment."""

from typing import Any

import environ


class LiteralEnv(environ.Env):  # type: ignore[misc]
    """django-environ takes a value that starts with `$` for the name of another variable. A secret may start so."""

    def get_value(self, var: str, cast: Any = None, *args: Any, **kwargs: Any) -> Any:
        if (value := self.ENVIRON.get(var, "")).startswith("$"):
            return self.parse_value(value, cast)
        return super().get_value(var, cast, *args, **kwargs)
