"""A stand-in for an OpenID Connect provider, for the answers that a real one never gives."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

from tests.support.web_server import Reply, WebServer

CLIENT, SECRET = "evidence-planner", "the-clients-own-secret"
DISCOVERY = "/.well-known/openid-configuration"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


def unsigned(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none", "kid": "only"}, claims))
    return "".join(f"{_base64(part)}." for part in parts)


class Provider(WebServer):
    header = {"alg": "ES256", "kid": "only"}

    def __init__(self, certificate=None):
        super().__init__(certificate=certificate)
        self.key, self.userinfo = new_key(), {}
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["ES256", "HS256", "none"],
        }
        self.routes = {
            DISCOVERY: Reply(self.metadata),
            "/keys": Reply(KeySet([self.key]).as_dict(private=False)),
            "/token": self._token,
            "/userinfo": lambda _: Reply({"sub": self._claims["sub"]} | self.userinfo),
        }

    def approve(self, address, sign=None, **claims):
        """The query that the browser comes back with. A claim that is None is left out."""
        self._asked, now = dict(parse_qsl(urlsplit(address).query)), int(time.time())
        usual = {"iss": self.url, "aud": CLIENT, "sub": "1001", "iat": now, "exp": now + 300}
        usual |= {"nonce": self._asked["nonce"], "preferred_username": "on-call", "groups": ["sre"]}
        self._claims = {key: value for key, value in (usual | claims).items() if value is not None}
        self._sign = sign or (lambda claims: jwt.encode(self.header, claims, self.key))
        return {"code": "the-code", "state": self._asked["state"]}

    def _token(self, request):
        sent = dict(parse_qsl(request.body.decode()))
        basic = "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            is_client = sent.get("client_secret") == SECRET
        else:
            is_client = request.headers["Authorization"] == basic
        if not is_client:
            return Reply({"error": "invalid_client"}, 401)
        challenge = _base64(hashlib.sha256(sent["code_verifier"].encode()).digest())
        if (sent["code"], challenge) != ("the-code", self._asked["code_challenge"]):
            return Reply({"error": "invalid_grant"}, 400)
        issued = {"access_token": "opaque", "token_type": "Bearer"}
        return Reply(issued | {"id_token": self._sign(self._claims)})


def _base64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
