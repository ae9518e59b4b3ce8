"""Tweets as vectors: tf-idf and GloVe, and with the `text` extra, transformers."""
