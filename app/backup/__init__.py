"""One file that carries a study to another home."""
