"""How near a completion is to the right one (graph paper, section 4.2)."""

from functools import cached_property
from typing import Any

from folkways.embeddings.embedders import load_embedder
from folkways.errors import InputError, ModelError, needs_extra
from folkways.evaluation.records import Record
from folkways.evaluation.scorers import final_answer
from folkways.hub import downloaded, loading, quietly

MAX_TOKENS = 512


class BertScore:
    """BERTScore F1 (Zhang et al. 2020), with no IDF weights and no rescaling: its defaults."""

    def __init__(self, encoder: str, layer: int) -> None:
        self._name, self._layer = encoder, layer

    def f1(self, candidate: str, reference: str) -> float:
        cosines = self._tokens(candidate) @ self._tokens(reference).T
        if min(cosines.shape) <= 2:
            return 0.0
        # The marks at either end can be matched, but have no weight of their own.
        precision = float(cosines[1:-1].max(dim=1).values.mean())
        recall = float(cosines[:, 1:-1].max(dim=0).values.mean())
        return 2 * precision * recall / (precision + recall)

    def _tokens(self, text: str) -> Any:
        tokenizer, model = self._loaded
        inputs = tokenizer(
            text.strip(), truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        vectors = model(**inputs, output_hidden_states=True).hidden_states[self._layer][0]
        return vectors / vectors.norm(dim=-1, keepdim=True)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with needs_extra("local", "BERTScore"):
            from transformers import AutoModel, AutoTokenizer
        try:
            with loading(self._name), quietly():
                place = downloaded(self._name) or self._name
                tokenizer = AutoTokenizer.from_pretrained(place)
                model = AutoModel.from_pretrained(place).eval().requires_grad_(False)
        except ModelError as error:
            raise ModelError(f"{error} Or do without BERTScore: set bertscore=none.") from error
        if self._layer > (layers := model.config.num_hidden_layers):
            raise InputError(f"{self._name} has {layers} layers. Set layer= to one of those.")
        return tokenizer, model


class CompletionScorer:
    """Compares the reply with the item's first reference."""

    def __init__(self, *, embedder: str, encoder: str | None, layer: int) -> None:
        self._embedder = load_embedder(embedder)
        self._bertscore = BertScore(encoder, layer) if encoder else None
        self.metrics = ("similarity", "bertscore_f1") if encoder else ("similarity",)
        self._compare("ready", "ready")  # a missing model fails here, before any reply is paid for

    def score(self, record: Record) -> dict[str, float] | None:
        completion = final_answer(record)
        if record.cut_off and not completion:
            return None
        return self._compare(completion, record.references[0])

    def _compare(self, completion: str, reference: str) -> dict[str, float]:
        ours, theirs = self._embedder.embed([completion, reference])
        scores = [float(ours @ theirs)]
        if self._bertscore:
            scores.append(self._bertscore.f1(completion, reference))
        return dict(zip(self.metrics, scores, strict=True))
