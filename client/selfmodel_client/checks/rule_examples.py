"""Asking ruff for its own example of code that keeps a rule. A model heeds that more than the rule's message."""

import re
import shutil
from functools import lru_cache

from selfmodel_client.shared.text import one_line

_SECONDS = 2
_RULE = r"(?![EW][1-5]\d\d)[A-Z]+\d{3,4}"  # These E and W rules are about layout, which one line cannot show.
_EXAMPLE = r"^## Examples?\s+```python\n(.*?)```\s+Use instead[^\n]*:\s+```python\n(.*?)```"


@lru_cache(maxsize=1024)
def ruff_example(rule: str) -> str:
    """Return the example on one line, or "" if there is none that still makes its point there.

    Only a ruff on PATH is asked. An agent in a sandbox could have written the one in its project's folder.
    """
    if not re.fullmatch(_RULE, rule) or not (ruff := shutil.which("ruff")):
        return ""
    from selfmodel_client.inventory.probes.process import run_briefly  # Most turns break no rule.

    try:
        explanation = run_briefly([ruff, "rule", rule], _SECONDS).stdout
    except OSError:
        return ""
    found = re.search(_EXAMPLE, explanation, re.MULTILINE | re.DOTALL)
    broken, kept = map(one_line, found.groups() if found else ("", ""))
    return "" if kept == broken or "#" in kept else kept  # A comment would swallow the rest of the line.
