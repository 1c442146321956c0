"""The guard as a function. Names are faked, and nothing connects."""

import os
import socket

import pytest
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from reliability.channels.address_guard import install, is_public, public_only
from reliability.channels.errors import Undelivered
from reliability.channels.send_process import handle

pytestmark = pytest.mark.usefixtures("names")

PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 198.18.0.1 224.0.0.1
    255.255.255.255 168.63.129.16 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"""
PUBLIC = "93.184.216.34"


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_known_in_any_form(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", [PUBLIC, "172.32.0.1", "2606:4700::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_a_public_address_passes(address):
    assert is_public(address)


def test_each_look_up_is_checked_and_gives_only_what_was_checked(names):
    resolve = public_only(socket.getaddrinfo)
    names["hooks.test"] = [PUBLIC]
    assert [each[4] for each in resolve("hooks.test", 443)] == [(PUBLIC, 443)]
    names["hooks.test"] = [PUBLIC, "10.0.0.1"]
    with pytest.raises(Undelivered, match="private"):
        resolve("hooks.test", 443)


def test_no_proxy_gets_round_the_guard(monkeypatch):
    monkeypatch.setattr(os, "environ", {"https_proxy": "http://proxy.test"})
    monkeypatch.setattr(HTTPAdapter, "send", HTTPAdapter.send)  # So that it is put back.
    assert get_environ_proxies("https://hooks.test/")
    install("Webhook", allow_private=False)
    assert not get_environ_proxies("https://hooks.test/")


@pytest.mark.parametrize(
    "url",
    [
        "https://inside.test/hook",
        "HTTP://outside.test@inside.test:8080/",
        "http://[::1]/",
        "mailtos://user:password@inside.test",
        "mailtos://user:password@outside.test?smtp=inside.test",
        "mmosts://inside.test/token",
        "ntfys://inside.test/topic",
        "workflows://inside.test/workflow/signature",
    ],
)
def test_a_private_host_is_refused_when_added_unless_allowed(names, url):
    names |= {"inside.test": ["10.0.0.1"], "outside.test": [PUBLIC]}
    with pytest.raises(Undelivered, match="SELFMODEL_ALLOW_PRIVATE_URLS"):
        handle({"url": url, "allow_private": False})
    assert handle({"url": url, "allow_private": True})["destination"]


@pytest.mark.parametrize("host", ["outside.test", "not-yet.test"])
def test_a_public_or_unknown_name_may_be_added(names, host):
    names["outside.test"] = [PUBLIC]
    answer = handle({"url": f"https://user:secret@{host}/secret?secret", "allow_private": False})
    assert answer == {"destination": ("Webhook", host, True)}
