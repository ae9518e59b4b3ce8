"""Whether a retrained model should replace the active one."""

from typing import Any

import numpy as np

# With fewer outcomes that neither model has seen, the active one stays.
MIN_OUTCOMES = {"engagement": 30, "bots": 10}


def verdict(task: str, figure: str, ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """`ours` and `theirs` have each unseen outcome's part in a figure of which more is better."""
    found: dict[str, Any] = {"outcomes": len(ours), "won": False}
    if len(ours) < MIN_OUTCOMES[task]:
        why = f"Only {len(ours)} recent outcomes were new to both, of {MIN_OUTCOMES[task]} needed."
        return found | {"why": why}
    challenger, champion = float(ours.mean()), float(theirs.mean())
    why = (
        f"On {len(ours):,} recent outcomes that neither had seen, its {figure} was "
        f"{challenger:.3f} and the active model's {champion:.3f}."
    )
    won = challenger > champion
    return found | {"won": won, "challenger": challenger, "champion": champion, "why": why}
