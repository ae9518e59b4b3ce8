"""Gilabert's text model: BERT with a layer of 50 and one of 4, fitted to tweets' action rates."""

import hashlib
import json
from typing import Any, Self

import numpy as np
import polars as pl
import safetensors.torch
import torch
from torch import nn
lazy from transformers import AutoModel, AutoTokenizer

from graph.ingest.batch import ACTIONS
from ml.core.candidate import Files
from ml.core.devices import all_cores, torch_device
from ml.link.model import Fitting
from ml.text.cache import cached
from ml.text.decoding import loading, plain_texts
from ml.text.vectors import Embedder

HIDDEN = 50
MAX_TOKENS = 96
BATCH = 16


class Network(nn.Module):
    def __init__(self, bert: Any) -> None:
        super().__init__()
        self.bert = bert
        self.embedding = nn.Linear(bert.config.hidden_size, HIDDEN)
        self.heads = nn.Linear(HIDDEN, len(ACTIONS))

    def forward(self, tokens: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """The embedding [texts, 50] and the actions' logits [texts, 4]."""
        embedding = self.embedding(self.bert(**tokens).last_hidden_state[:, 0]).tanh()
        return embedding, self.heads(embedding)


class TunedBert(Embedder):
    """A stored model holds the weights, and refers to `name` for the tokenizer and the shape."""

    width = HIDDEN + len(ACTIONS)

    def __init__(self, name: str, device: str = "cpu") -> None:
        with loading("The BERT model"):
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.network = Network(AutoModel.from_pretrained(name))
        self.name, self.device = name, torch_device(device)
        self.network.to(self.device)

    @classmethod
    def fit(
        cls, name: str, fitting: Fitting, texts: pl.DataFrame, rates: np.ndarray, seed: int
    ) -> Self:
        """One pass over `texts`, with `rates` [texts, 4] as the targets."""
        torch.manual_seed(seed)
        tuned, plain = cls(name, fitting.device), plain_texts(texts)
        network, targets = tuned.network.train(), torch.tensor(rates, dtype=torch.float32)
        network.heads.bias.data = targets.mean(dim=0).logit(1e-4).to(tuned.device)
        top = [*network.embedding.parameters(), *network.heads.parameters()]
        groups = [{"params": network.bert.parameters()}, {"params": top, "lr": 1e-3}]
        optimiser = torch.optim.AdamW(groups, lr=2e-5)
        steps = torch.randperm(len(plain)).split(BATCH)
        with all_cores():
            for step, rows in enumerate(steps):
                fitting.report(f"fine-tuning BERT, step {step // 10 * 10} of {len(steps)}")
                _, logits = network(tuned._tokens([plain[row] for row in rows]))
                optimiser.zero_grad()
                target = targets[rows].to(tuned.device)
                nn.functional.binary_cross_entropy_with_logits(logits, target).backward()
                optimiser.step()
        return tuned._frozen()

    def embed(self, texts: pl.DataFrame) -> np.ndarray:
        return cached(self.digest, plain_texts(texts), self._encode)

    def dump(self) -> Files:
        weights = {name: t.cpu().contiguous() for name, t in self.network.state_dict().items()}
        return {
            "bert.json": json.dumps(self.name).encode(),
            "bert.safetensors": safetensors.torch.save(weights),
        }

    @classmethod
    def restore(cls, files: Files) -> Self:
        tuned = cls(json.loads(files["bert.json"]))
        tuned.network.load_state_dict(safetensors.torch.load(files["bert.safetensors"]))
        return tuned._frozen()

    def _frozen(self) -> Self:
        # Every step changes the last layers, so they tell one fine-tuning from another.
        weights = self.network.embedding.weight.detach().cpu().numpy()
        self.digest = hashlib.sha256(weights.tobytes()).hexdigest()
        self.network.eval()
        return self

    def _tokens(self, texts: list[str]) -> dict[str, torch.Tensor]:
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
        return dict(self.tokenizer(texts, return_tensors="pt", **options).to(self.device))

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> np.ndarray:
        with all_cores():
            parts = [
                self.network(self._tokens(texts[n : n + 64])) for n in range(0, len(texts), 64)
            ]
        return torch.cat([torch.cat([e, logits.sigmoid()], 1) for e, logits in parts]).cpu().numpy()
