"""An admin's REST client for a scratch study, and seeded things for it to ask."""

import json
from datetime import timedelta

import httpx
import polars as pl

from graph.ingest.simulate import simulate, write_tables
from tests.support import Cli


class Client(httpx.Client):
    """Loads a simulated network into the study."""

    def __init__(self, cli: Cli, users: int = 150, engagements: int = 6_000) -> None:
        self.cli, folder = cli, cli.home.parent / "simulated"
        self.tables = simulate(users=users, engagements=engagements)
        folder.mkdir(exist_ok=True)
        write_tables(self.tables, folder)
        cli("load", folder)
        self.end = self.tables["engagements"]["at"].max()
        token = cli("token", "--role", "admin").stdout.strip()
        super().__init__(
            base_url=f"{self.status()['api_url']}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )

    def status(self) -> dict:
        return json.loads(self.cli("status", "--json").stdout)

    def ids(self, table: str, seed: int, rows: int) -> pl.Series:
        return self.tables[table]["id"].sample(rows, with_replacement=True, seed=seed)

    def pairs(self, seed: int, rows: int) -> list[dict[str, str]]:
        """At the end of the simulated network."""
        ids = zip(self.ids("users", seed, rows), self.ids("tweets", seed + 1, rows), strict=True)
        return [{"user_id": u, "tweet_id": t, "at": self.end.isoformat()} for u, t in ids]

    def new_follows(self, seed: int, rows: int) -> pl.DataFrame:
        """By accounts that no other seed has, after the end of the simulated network."""
        columns = {
            "follower_id": [f"new_{seed}_{row // 20}" for row in range(rows)],
            "followed_id": self.ids("users", seed, rows),
            "at": (self.end + timedelta(seconds=1 + seed)).isoformat(),
        }
        return pl.DataFrame(columns).unique(maintain_order=True)

    def training(self, seed: int) -> dict:
        quick = {"rounds": 30}
        return {"task": "train-engagement", "model": "graph-gbt", "settings": quick, "seed": seed}

    def train_both(self) -> None:
        for task in ("engagement", "bots"):
            self.cli("train", task, "--model", "graph-gbt", "--set", "rounds=30")
