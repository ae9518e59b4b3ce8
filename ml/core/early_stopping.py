"""Early stopping on a validation loss, for trees and networks alike."""

from dataclasses import dataclass, field


@dataclass
class EarlyStopping:
    """Follows a validation loss, and says when `patience` checks in a row have not lowered it."""

    patience: int
    losses: list[float] = field(default_factory=list)
    # The index of the lowest loss so far.
    best: int = 0

    def improved(self, loss: float) -> bool:
        """Record a check, and say whether it is the best so far."""
        self.losses.append(loss)
        if loss < self.losses[self.best]:
            self.best = len(self.losses) - 1
        return self.best == len(self.losses) - 1

    @property
    def should_stop(self) -> bool:
        return len(self.losses) - self.best > self.patience
