import pytest
from selfmodel_client.settings import Settings
from selfmodel_client.transport.connection import Connection


@pytest.mark.parametrize(
    ("scheme", "variable"), [("https", "HTTPS_PROXY"), ("http", "http_proxy"), ("https", "ALL_PROXY")]
)
def test_a_server_that_only_the_proxy_can_reach_gets_the_report(machine, agent, proxy, scheme, variable):
    machine.setenv("SELFMODEL_URL", f"{scheme}://selfmodel.test")
    machine.setenv(variable, f"http://me:p%40ss@{proxy.address}")
    assert machine.selfmodel("record", "database", "--ok").err == ""
    assert len(agent.samples()) == 1
    assert "Proxy-Authorization: Basic bWU6cEBzcw==" in proxy.heads[0]
    assert (agent.key in proxy.heads[0]) == (scheme == "http")


@pytest.mark.parametrize("url", ["https://ci.example.test:8443", "https://localhost", "https://127.0.0.1:8000"])
def test_this_machine_and_the_names_in_no_proxy_are_reached_directly(machine, url):
    machine.setenv("HTTPS_PROXY", "proxy.test:3128")
    machine.setenv("NO_PROXY", "other.test, .example.test")
    assert Connection(Settings(url)).proxy() is None
    assert Connection(Settings("https://elsewhere.test")).proxy().port == 3128


def test_doctor_tells_a_proxy_that_is_down_from_a_certificate_that_is_not_trusted(machine, proxy, faulty):
    machine.setenv("SELFMODEL_URL", "https://selfmodel.test")
    machine.setenv("HTTPS_PROXY", proxy.address)
    assert machine.selfmodel("doctor").status == 0

    machine.monkeypatch.delenv("SSL_CERT_FILE")
    assert "SSL_CERT_FILE" in machine.broken_links()["certificate"]

    for address in (f"http://me:violet@127.0.0.1:{faulty.server_port}", "socks5://me:violet@127.0.0.1"):
        machine.setenv("HTTPS_PROXY", address)
        [advice] = machine.broken_links().values()
        assert "HTTPS_PROXY" in advice
        assert "violet" not in advice
