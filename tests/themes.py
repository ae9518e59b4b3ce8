"""Simulated texts on three themes that share no word."""

import numpy as np

THEMES = {
    "climate": "glacier carbon warming ocean drought emission methane flood arctic coal ice heat",
    "football": "goal striker league penalty referee keeper stadium derby coach corner cup fan",
    "cooking": "garlic butter oven recipe onion pepper dough simmer basil soup flour salt",
}


def texts_about(theme, count):
    rng = np.random.default_rng(list(THEMES).index(theme))
    return [", ".join(rng.permutation(THEMES[theme].split())[:4]) for _ in range(count)]
