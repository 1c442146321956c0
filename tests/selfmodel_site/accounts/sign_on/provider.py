"""An OpenID Connect provider on loopback that can be told to answer wrongly. tests/browser uses an outside one."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from django.test import Client
from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, SECRET = "selfmodel", "$ecret"
KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))
DISCOVERY = "/.well-known/openid-configuration"


def signed(claims, key=KEY, algorithm="RS256"):
    return jwt.encode({"alg": algorithm, "kid": "one"}, claims, key)


def unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Provider:
    """`answers` replaces a path's status and body, and `before` holds what to call before a path is answered."""

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.sign, self.key, self.method = signed, KEY, "client_secret_basic"
        self.answers, self.before, self.userinfo, self._grants = {}, {}, {}, {}
        self.calls, self.secrets = [], [SECRET]
        self.env = {
            "SELFMODEL_OIDC_ISSUER": self.url,
            "SELFMODEL_OIDC_CLIENT_ID": CLIENT_ID,
            "SELFMODEL_OIDC_CLIENT_SECRET": SECRET,
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def callback(self, browser, destination="", **claims):
        """Begin a sign-on and consent to it. Returns the address to come back to. A claim of None is left out."""
        location = browser.get("/accounts/sign-on/", {"next": destination})["Location"]
        asked, now, code = dict(parse_qsl(urlsplit(location).query)), int(time.time()), secrets.token_hex()
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        usual |= {"sub": "1", "preferred_username": "pat", "groups": ["staff"]}
        self._grants[code] = asked, {name: value for name, value in (usual | claims).items() if value is not None}
        self.secrets.append(code)
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def sign_on(self, **claims):
        """In a new browser, which is the response's `client`."""
        browser = Client()
        return browser.get(self.callback(browser, **claims))

    def answer(self, path, headers, form):
        self.calls.append(path)
        self.before.get(path, lambda: None)()
        if path in self.answers:
            return self.answers[path]
        if path == "/token":
            return self._token(headers, form)
        endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        metadata = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}
        metadata["token_endpoint_auth_methods_supported"] = [self.method]
        metadata["id_token_signing_alg_values_supported"] = ["RS256", "HS256", "none"]
        keys = {"keys": [self.key.as_dict(private=False)]}
        return 200, {DISCOVERY: metadata, "/keys": keys, "/userinfo": {"sub": "1", **self.userinfo}}[path]

    def _token(self, headers, form):
        sent = f"{form.get('client_id')}:{form.get('client_secret')}"
        if self.method == "client_secret_basic":
            sent = unquote_plus(base64.b64decode(headers["Authorization"].split()[1]).decode())
        if sent != f"{CLIENT_ID}:{SECRET}":
            return 401, {"error": "invalid_client"}
        asked, claims = self._grants.pop(form["code"], ({}, {}))
        proof = unpadded(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (proof, form["redirect_uri"]) != (asked.get("code_challenge"), asked.get("redirect_uri")):
            return 400, {"error": "invalid_grant", "error_description": f"No such code: {form['code']}"}
        tokens = {"access_token": secrets.token_hex(), "id_token": self.sign(claims)}
        self.secrets += [form["code_verifier"], *tokens.values()]
        return 200, {"token_type": "Bearer", **tokens}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        status, body = self.server.provider.answer(self.path, self.headers, form)
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
