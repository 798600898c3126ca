"""A stand-in for a provider's sign-in server, behind a proxy that answers for every host name."""

import base64
import json
import ssl
import subprocess
import time
from urllib.parse import parse_qsl

from tests.adapters.real.model import Handler, Model, Refuse, new_id

HOSTS = (
    *("api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com", "api.openai.com"),
    *("*.googleapis.com", "models.opencode.ai", "*.eu-west-1.amazonaws.com"),
)
LIFETIME_SEC = 3600
CLAIMS = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}}


def token(expires_at):
    """A JSON Web Token, because Codex reads the expiry and the plan from it."""
    parts = ({"alg": "none"}, CLAIMS | {"exp": int(expires_at), "jti": new_id("token")}, "signature")
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def make_certificates(folder):
    """Return an authority's certificate for the clients, and a TLS context for the server."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    script = f"""
        {new} -subj /CN=Authority -addext keyUsage=keyCertSign -keyout authority.key -out authority.pem &&
        {new} -subj /CN=Provider -CA authority.pem -CAkey authority.key -keyout server.key -out server.pem \
            -addext 'subjectAltName={names}' -addext basicConstraints=CA:FALSE
    """
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return folder / "authority.pem", context


class ProxyHandler(Handler):
    def do_CONNECT(self):
        self.server.hosts.add(self.path.rpartition(":")[0])
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.server.tls.wrap_socket(self.connection, server_side=True) as connection:
            ProxyHandler(connection, self.client_address, self.server)

    def do_GET(self):
        if "Upgrade" in self.headers:
            self.protocol_version = "HTTP/1.1"
            return self.refuse(Refuse(426, "There are no WebSockets here."))
        if self.path.endswith("/accounts/check") and self.is_authorised():
            routing = {"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
            accounts = [{"id": "account", "plan_type": "plus", "structure": "personal", **routing}]
            return self.reply(200, "application/json", json.dumps({"accounts": accounts}))
        if self.headers["Host"] == "models.opencode.ai":
            return self.refuse(Refuse(404, "OpenCode has a list of its own."))
        return super().do_GET()

    def do_POST(self):
        if self.path.endswith((":loadCodeAssist", "/tokeninfo")):
            self.body()
            account = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "site", "scope": ""}
            return self.reply(200, "application/json", json.dumps(account))
        if not self.path.endswith("/token"):
            return super().do_POST()
        body = self.body().decode()
        sent = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        if tokens := self.server.exchange(sent.get("refresh_token")):
            return self.reply(200, "application/json", json.dumps(tokens))
        return self.reply(400, "application/json", '{"error": "invalid_grant"}')


class Provider(Model):
    """A refresh token works once. Using it ends the old access token, and using it again ends the login."""

    handler = ProxyHandler

    def __init__(self, folder):
        super().__init__()
        authority, self.tls = make_certificates(folder)
        trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(authority))
        self.variables = {"HTTPS_PROXY": self.url, **trust}
        self.hosts, self.spent = set(), []
        self.refresh_token = new_id("refresh")

    def sign_in(self, seconds):
        self.expires_at = time.time() + seconds
        self.key, self.refresh_token = token(self.expires_at), new_id("refresh")

    def exchange(self, refresh_token):
        with self.lock:
            if refresh_token != self.refresh_token:
                if refresh_token in self.spent:
                    self.key, self.refresh_token = new_id("ended"), new_id("ended")
                return None
            self.spent.append(refresh_token)
            self.sign_in(LIFETIME_SEC)
            tokens = {"access_token": self.key, "id_token": self.key, "refresh_token": self.refresh_token}
            return tokens | {"expires_in": LIFETIME_SEC, "scope": "user:inference user:profile"}

    def next_step(self, request):
        if request[1].get("model") == "none":
            return Refuse(400, "There is no such model.")
        return super().next_step(request)

    def handle_error(self, *_):
        """CLIs drop connections that they opened ahead of time."""
