"""Fits the classifiers that ship. Run it after changing the examples or the features."""

from folkways.embeddings.embedders import DEFAULT_EMBEDDER, load_embedder
from folkways.grounding.intent.classifiers import FITTED, file_name, fit_classifiers, save

if __name__ == "__main__":
    for stale in FITTED.glob("*"):
        stale.unlink()
    default = load_embedder(DEFAULT_EMBEDDER)
    for embedder, width in ((None, 0), (default, default.embed([]).shape[1])):
        save(fit_classifiers(embedder), FITTED / file_name(embedder, width))
