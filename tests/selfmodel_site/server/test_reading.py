from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests import full_site


def test_no_page_writes_on_a_get(admin):
    """It reads from one moment's view, in which a write would fail."""
    addresses = full_site.fill()
    with CaptureQueriesContext(connection) as queries:
        for address in addresses.values():
            admin.get(address)
    assert {each["sql"].split()[0] for each in queries} & {"SELECT", "INSERT", "UPDATE", "DELETE"} == {"SELECT"}
