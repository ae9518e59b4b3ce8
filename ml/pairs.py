from dataclasses import dataclass, replace

import numpy as np

from graph.snapshot.arrays import Arrays, Content


@dataclass(frozen=True)
class Pairs:
    """Rows of (reader, tweet, time): int32, int32 and int64 epoch milliseconds.

    With `drafts`, `tweet` numbers rows of that content, which nobody has engaged with yet.
    """

    user: np.ndarray
    tweet: np.ndarray
    at: np.ndarray
    drafts: Content | None = None

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, rows: np.ndarray | slice) -> "Pairs":
        return replace(self, user=self.user[rows], tweet=self.tweet[rows], at=self.at[rows])

    def columns(
        self, arrays: Arrays
    ) -> tuple[Arrays, Content, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The first arguments of every compiled routine; `tweet` numbers rows of the content."""
        content = arrays.content if self.drafts is None else self.drafts
        return arrays, content, self.user, self.tweet, self.nodes(arrays), self.at

    def nodes(self, arrays: Arrays) -> np.ndarray:
        """The tweets' numbers in the graph; for a draft, the blank row."""
        if self.drafts is None:
            return self.tweet
        return np.full_like(self.tweet, len(arrays.content.author) - 1)
