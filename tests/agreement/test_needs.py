import pytest
from selfmodel_client.capabilities import need_key

from inventory.capabilities import capability_key
from selfmodel_common.names import digest


@pytest.mark.parametrize(
    "need", ["jq", "binary:JQ", "Skill : PDF", "tool:mcp:search", "skill:", "docker compose", "a:b"]
)
def test_a_need_names_the_same_capability(need):
    assert digest(need_key(need)) == capability_key(need)
