"""Filling in a page's form as a browser would, hidden fields and all."""

import html
import re


def hidden_fields(page):
    tags = re.findall(r'<input type="hidden" name="([^"]+)"(?: value="([^"]*)")?', page)
    return {name: html.unescape(value) for name, value in tags}


def filled(client, address, **typed):
    """What a browser would post from the page as it is now."""
    return hidden_fields(client.get(address).text) | typed
