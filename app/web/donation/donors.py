"""Signing in with X, and keeping or withdrawing the token that it gives."""

import secrets
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from app.web.donation.settings import DonationSettings
from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.state.x import ledger
from workers.collect.x import client, oauth
from workers.collect.x.credentials import lock, shared_redis
from workers.collect.x.limits import Limits
from workers.collect.x.settings import XSettings, micros
from workers.collect.x.vault import Credential, Vault


@dataclass
class Donors:
    db: Database
    vault: Vault
    settings: DonationSettings
    x: XSettings

    def begin(self) -> tuple[str, dict[str, str]]:
        """Where to send a visitor, and the `state` and `verifier` to remember them by."""
        verifier = secrets.token_urlsafe(64)
        with self._session() as session:
            url, state = session.create_authorization_url(
                self.settings.authorize_url, code_verifier=verifier
            )
        return url, {"state": state, "verifier": verifier}

    def sign_in(self, code: str, verifier: str) -> Credential:
        """The visitor's token, not yet stored. Its id is the same whenever that account comes."""
        with self._session() as session:
            token = session.fetch_token(
                self.x.api_url + oauth.TOKEN_PATH,
                grant_type="authorization_code",
                code=code,
                code_verifier=verifier,
            )
        credential = Credential(
            id="",
            kind="user",
            api_url=self.x.api_url,
            donated=True,
            client_id=self.settings.client_id,
            client_secret=self.settings.client_secret.get_secret_value(),
            **oauth.secrets_of(token),
        )
        try:
            credential.id = self.vault.name(f"{self.x.api_url} account {self._account(credential)}")
        except Problem:
            revoke(credential)
            raise
        return credential

    def keep(self, credential: Credential) -> None:
        with lock(credential.id):
            self.vault.put(credential)

    def withdraw(self, id: str) -> bool:
        """Delete a donor's token, and return whether X knows that it has ended."""
        with lock(id):
            stored = self.vault.get(id)
            Limits(shared_redis(), self.vault.store).drop(id)
            self.vault.remove(id)
        return not stored or revoke(stored)

    def _session(self) -> AbstractContextManager[Any]:
        return oauth.session(
            self.x.api_url,
            self.settings.client_id,
            self.settings.client_secret.get_secret_value(),
            scope=oauth.SCOPES,
            redirect_uri=f"{self.settings.public_url}/donate/callback",
        )

    def _account(self, credential: Credential) -> str:
        cap, price = micros(self.settings.donation_spend), micros(self.x.user_price)
        if not ledger.pay(self.db, "donation", "donors' sign-ins", cap, price):
            raise Unavailable("This study's budget for sign-ins is used up; try again later.")
        with suppress(httpx2.HTTPError, ValueError, LookupError), client.connect(self.x) as http:
            answer = http.get("/2/users/me", headers=client.bearer(credential))
            return str(answer.raise_for_status().json()["data"]["id"])
        raise Unavailable("X did not say whose account this is; try again later.")


def revoke(credential: Credential) -> bool:
    with suppress(Problem):
        oauth.revoke(credential)
        return True
    return False
