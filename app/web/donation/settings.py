from pydantic import Field, SecretStr

from graph.core.settings import Settings
from workers.collect.x.settings import Address, XSettings


class DonationSettings(Settings, env_prefix="FLOCKGRAPH_X_"):
    """Without `client_id` there are no pages."""

    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    authorize_url: Address = "https://x.com/i/oauth2/authorize"
    # Where donors reach this server, without /donate.
    public_url: Address | None = None
    # Who runs the study and how to reach them.
    contact: str = ""
    # Dollars. X bills for telling who has signed in.
    donation_spend: float = Field(0, ge=0, le=1e9)

    def lacking(self, x: XSettings) -> list[str]:
        """The settings that keep donation closed."""
        needed = {
            "PERMITS=donation": x.allows("donation"),
            "PUBLIC_URL": self.public_url,
            "CONTACT": self.contact,
            "DONATION_SPEND": self.donation_spend,
        }
        return [f"FLOCKGRAPH_X_{name}" for name, value in needed.items() if not value]
