from pathlib import Path

from platformdirs import user_cache_path

from graph.core.settings import Settings

MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"


class TextSettings(Settings):
    """With the `text` extra: a Hugging Face name, a folder, or `none` for each."""

    text_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    text_bert: str = MULTILINGUAL_BERT
    # Embeddings are cached beside the snapshot.
    snapshot_dir: Path = user_cache_path("flockgraph")
