"""Tokens, and OAuth 2 with PKCE as X has it."""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from urllib.parse import urlencode

from flask import redirect, request

CLIENT_ID, CLIENT_SECRET = "simulated-client", "simulated-client-secret"


@dataclass
class Grant:
    """What a token stands for. Rate limits are its `owner`'s, whichever token is used."""

    owner: str
    is_user: bool
    expires: float = float("inf")


class Accounts:
    def __init__(self):
        self.access, self.refresh, self.codes = {}, {}, {}
        self.issued = []
        self.refreshes = 0
        # Who is signed in to X in the browser, and whether they agree.
        self.visitor, self.agrees = "1001", True
        self.scopes = set()

    def app_token(self):
        return self._issue(self.access, Grant(secrets.token_hex(4), is_user=False))

    def user_token(self, user):
        return {
            "token_type": "bearer",
            "expires_in": 7200,
            "access_token": self._issue(self.access, Grant(user, True, time.time() + 7200)),
            "refresh_token": self._issue(self.refresh, user),
        }

    def grant(self, token):
        grant = self.access.get(token)
        return grant if grant and grant.expires > time.time() else None

    def revoke_user(self, user):
        self.access = {token: g for token, g in self.access.items() if g.owner != user}
        self.refresh = {token: owner for token, owner in self.refresh.items() if owner != user}

    def _issue(self, table, value):
        self.issued.append(token := f"simulated{secrets.token_hex(16)}")
        table[token] = value
        return token

    def authorize(self):
        asked = request.args
        fixed = {"response_type": "code", "client_id": CLIENT_ID, "code_challenge_method": "S256"}
        if any(asked[name] != value for name, value in fixed.items()):
            return {"error": "invalid_request"}, 400
        self.scopes = set(asked["scope"].split())
        code = secrets.token_hex(8)
        self.codes[code] = self.visitor, asked["code_challenge"], asked["redirect_uri"], time.time()
        answer = {"code": code} if self.agrees else {"error": "access_denied"}
        return redirect(f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}")

    def token(self):
        form, user = request.form, None
        if not self._is_client():
            return {"error": "unauthorized_client"}, 401
        if form["grant_type"] == "refresh_token":
            user = self.refresh.pop(form["refresh_token"], None)
            self.refreshes += 1
        elif form["code"] in self.codes:
            visitor, challenge, address, at = self.codes.pop(form["code"])
            proof = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            sound = (proof.decode().rstrip("="), form["redirect_uri"]) == (challenge, address)
            user = visitor if sound and time.time() < at + 30 else None
        return self.user_token(user) if user else ({"error": "invalid_request"}, 400)

    def revoke(self):
        if not self._is_client():
            return {"error": "unauthorized_client"}, 401
        for table in (self.access, self.refresh):
            table.pop(request.form["token"], None)
        return {"revoked": True}

    def _is_client(self):
        login = request.authorization
        return bool(login) and (login.username, login.password) == (CLIENT_ID, CLIENT_SECRET)
