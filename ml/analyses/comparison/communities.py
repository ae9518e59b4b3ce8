"""Follow the accounts of one network's communities into those of another."""

from math import isnan, nan
from typing import Literal, TypedDict, cast

import polars as pl
lazy import igraph

from graph.query.browse import cards
from graph.snapshot.files import Snapshot
from graph.snapshot.user_graph import Network
from ml.analyses.communities.measures import communities, pagerank

LEADERS = 3
# Two communities are counterparts if they share this many accounts, and this share of either's
# accounts that are on both sides, and if that is two standard deviations more than chance gives.
MIN_ACCOUNTS, MIN_SHARE = 3, 0.2

type Fate = Literal["continued", "split", "merged", "dispersed", "left", "gathered", "new"]
# By side: the fate with no account on the other side, with no counterpart, with several, and with
# one that is shared with another community.
_FATES: dict[str, tuple[Fate, Fate, Fate, Fate]] = {
    "a": ("left", "dispersed", "split", "merged"),
    "b": ("new", "gathered", "merged", "split"),
}


class FollowedCommunity(TypedDict):
    """Of its `accounts`, the `shared` are in both networks, and mainly in these `counterparts`."""

    community: int
    accounts: int
    shared: int
    leaders: list[cards.UserCard]
    fate: Fate
    counterparts: list[int]


class Flow(TypedDict):
    a: int
    b: int
    accounts: int


class CommunityChanges(TypedDict):
    """Each side's largest communities, numbered from 0, and the flows of accounts between them.

    `agreement` is the adjusted Rand index on the `shared` accounts: 1 if they are grouped alike on
    both sides, and 0 if no more so than by chance.
    """

    a: list[FollowedCommunity]
    b: list[FollowedCommunity]
    flows: list[Flow]
    shared: int
    agreement: float | None


def changes(
    snapshot: Snapshot, networks: list[Network], seed: int, resolution: float, limit: int
) -> CommunityChanges:
    """Find the communities of both networks, and what became of the `limit` largest of each."""
    members = {
        side: pl.DataFrame(
            {"user": network.users, side: communities(network, seed, resolution)[0]}
        ).sort(pl.Series(-pagerank(network)), "user")
        for side, network in zip("ab", networks, strict=True)
    }
    shared = members["a"].join(members["b"], on="user")
    accounts = pl.col("accounts")
    flows = shared.group_by("a", "b").agg(accounts=pl.len())
    flows = flows.sort("accounts", "a", "b", descending=[True, False, False])
    sizes = {side: accounts.sum().over(side) for side in "ab"}
    chance = sizes["a"].cast(pl.Float64) * sizes["b"] / shared.height
    variance = chance * (1 - sizes["a"] / shared.height) * (1 - sizes["b"] / shared.height)
    is_clear = (accounts >= MIN_ACCOUNTS) & (accounts >= chance + 2 * variance.sqrt())
    main = flows.filter(is_clear & (accounts >= MIN_SHARE * pl.min_horizontal(*sizes.values())))

    def followed(side: str, other: str, number: int) -> FollowedCommunity:
        is_this = pl.col(side) == number
        users, staying = members[side].filter(is_this)["user"], shared.filter(is_this).height
        counterparts = main.filter(is_this)[other].to_list()
        absent, scattered, several, joint = _FATES[side]
        if not counterparts:
            fate = absent if staying < MIN_ACCOUNTS else scattered
        elif len(counterparts) > 1:
            fate = several
        else:
            has_company = main.filter(~is_this, pl.col(other) == counterparts[0]).height
            fate = joint if has_company else "continued"
        return {
            "community": number,
            "accounts": len(users),
            "shared": staying,
            "leaders": cards.users(snapshot, users[:LEADERS]),
            "fate": fate,
            "counterparts": counterparts,
        }

    a, b = (
        [followed(side, other, n) for n in range(min(limit, members[side][side].n_unique()))]
        for side, other in ("ab", "ba")
    )
    # igraph wants community numbers below the number of accounts.
    labels = (shared[side].rank("dense") - 1 for side in "ab")
    agreement = (
        igraph.compare_communities(*map(list, labels), "adjusted_rand")
        if shared.height > 1
        else nan
    )
    return {
        "a": a,
        "b": b,
        "flows": cast(list[Flow], flows.filter(pl.max_horizontal("a", "b") < limit).to_dicts()),
        "shared": shared.height,
        "agreement": None if isnan(agreement) else agreement,
    }
