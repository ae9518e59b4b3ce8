from enum import StrEnum

from graph.core.errors import Problem


class NotPermitted(Problem):
    status = 403


class Role(StrEnum):
    """Each may do all that those before it may."""

    reader = "reader"
    writer = "writer"
    admin = "admin"

    def covers(self, needed: Role) -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(needed)

    def require(self, needed: Role) -> None:
        if not self.covers(needed):
            raise NotPermitted(
                f"This needs the role {needed} and the token has {self}; "
                f"`flockgraph token --role {needed}` makes one."
            )
