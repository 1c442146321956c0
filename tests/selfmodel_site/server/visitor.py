"""A person at a real server, without a browser."""

import re
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.cast import PASSWORD


def first_admin(server):
    """Follows the one-time link, and returns a function that reads a page as that admin."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def visit(path, form=None):
        with browser.open(urljoin(server.url, path), form and urlencode(form).encode(), timeout=60) as page:
            return page.read().decode()

    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', visit(server.setup_link))[1]
    account = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
    visit(server.setup_link, {"csrfmiddlewaretoken": token, **account})
    return visit
