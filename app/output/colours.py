"""The colours that the workbench and the findings share."""

import colorsys


def community_colour(number: int) -> str:
    """Hues follow the golden angle, so that the largest communities differ most."""
    hue, lightness = (0.61 + 0.382 * number) % 1, (0.52, 0.64, 0.44)[number // 5 % 3]
    return "#" + bytes(round(255 * c) for c in colorsys.hls_to_rgb(hue, lightness, 0.62)).hex()
