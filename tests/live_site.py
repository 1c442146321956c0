"""Real servers that share a database, with a key and a signed-in admin."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urlencode

from tests.cast import at

TOKEN = "x" * 32
SIGN_IN = """
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("admin"), "django.contrib.auth.backends.ModelBackend")
print(f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}")
"""


class Site:
    def __init__(self, *servers):
        self.servers, self.key = servers, servers[0].key()
        session = servers[0].manage("shell", "--no-imports", "-c", SIGN_IN).stdout.strip()
        self.headers = {
            "Cookie": f"{session}; csrftoken={TOKEN}",
            "X-CSRFToken": TOKEN,
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def new_domain(self, name):
        """Sixty samples, a third on each host. Returns its address."""
        outcomes = [
            {"domain": name, "success": n % 2 == 0, "failurePattern": "slow", "host": "abc"[n % 3], "occurredAt": at(n)}
            for n in range(60)
        ]
        assert self.servers[0].call("/v1/self-model/outcomes", {"outcomes": outcomes}, key=self.key).status == 200
        return self.domains()[name]["url"]

    def domains(self):
        return self.servers[0].call("/v1/self-model", key=self.key).json()["domains"]

    def page(self, address):
        return self.servers[0].send("GET", address, None, self.headers)

    def post_at_once(self, *forms):
        start = Barrier(len(forms))

        def post(server, form):
            address, fields = form
            start.wait()
            return server.send("POST", address, urlencode({"why": "a good reason", **fields}), self.headers).status

        with ThreadPoolExecutor() as pool:
            statuses = list(pool.map(post, self.servers, forms))
        assert set(statuses) <= {200, 302}
