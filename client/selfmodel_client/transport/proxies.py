"""Finding the proxy that HTTP_PROXY and its like name for a server."""

import base64
import ipaddress
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]


class Proxy:
    def __init__(self, variable: str, address: str) -> None:
        url = urlsplit(address if "://" in address else f"http://{address}")
        if url.scheme != "http" or not url.hostname:
            raise ValueError(f"{variable} must look like http://host:port, or NO_PROXY must name the server")
        self.host, self.port = url.hostname, url.port or 80
        self.label = f"the proxy {self.host}:{self.port} of {variable}"
        credentials = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        self.headers = {"Proxy-Authorization": f"Basic {credentials}"} if url.username else {}


def proxy_for(server: SplitResult) -> Proxy | None:
    proxies = getproxies_environment()
    if _is_this_machine(server.hostname or "") or proxy_bypass_environment(server.netloc, proxies):
        return None
    if server.scheme in proxies:
        return Proxy(f"{server.scheme.upper()}_PROXY", proxies[server.scheme])
    # ALL_PROXY is often a SOCKS proxy that is meant for other programs.
    return Proxy("ALL_PROXY", proxies["all"]) if proxies.get("all", "").startswith("http://") else None


def _is_this_machine(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
