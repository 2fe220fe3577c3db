"""Finds a model's files: in a folder, in the Hugging Face cache, or else on the hub."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from folkways.errors import FolkwaysError, ModelError

log = logging.getLogger(__name__)

CONFIG = "config.json"
SETTINGS = ["*.json", "*.jinja", "*.model", "*.spm", "merges.txt", "vocab.txt"]
VOCABULARIES = ["tokenizer.json", "tokenizer_config.json", "vocab.json", "*.model"]
WEIGHTS = [("model", ".safetensors"), ("pytorch_model", ".bin")]
FIRST_DOWNLOAD = "Check its name, and that this machine can reach the model hub once."


def own_folder(name: str) -> Path | None:
    """The folder that a name means, if it is a path and not a hub's ID."""
    path = Path(name).expanduser()
    return path.resolve() if name and path.is_dir() else None


def on_disk(name: str) -> Path | None:
    """The model's own folder, or its folder in the hub's cache, which may lack the weights."""
    if folder := own_folder(name):
        return folder

    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, CONFIG)
    except ValueError as error:
        raise ModelError(
            f"Cannot load the model {name!r}: it is neither a folder nor a Hugging Face id, "
            "which is written owner/name."
        ) from error
    return Path(found).parent if isinstance(found, str) else None


def downloaded(name: str) -> Path | None:
    """The model's folder, if its weights are on this machine.

    Given a name instead, transformers asks the hub about each file, and offline for minutes.
    """
    folder = on_disk(name)
    return folder if folder and (own_folder(name) or _is_whole(folder)) else None


def download(name: str, patterns: list[str], *, subfolders: bool = False) -> Path:
    """The folder in the hub's cache, once it has the model's files that match the patterns."""
    from huggingface_hub import snapshot_download

    ignored = None if subfolders else "*/*"
    try:
        return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=ignored))
    except Exception as error:
        raise ModelError(
            f"Cannot fetch {name!r}, and no folder has that name ({first_line(error)}). "
            "Check the name and the network. A gated model needs `hf auth login`."
        ) from error


def fetch(name: str) -> Path:
    """The folder with all that transformers needs. The hub is asked only if a file is missing."""
    if folder := downloaded(name):
        return folder
    folder = download(name, SETTINGS)
    log.info("Fetching %s. This happens once.", name)
    for stem, suffix in WEIGHTS:
        if _is_whole(folder := download(name, [f"{stem}*{suffix}"])):
            break
    return folder


def read_settings(folder: Path, file: str) -> Any:
    """One of a model's JSON files, or an empty mapping. Most are optional."""
    path = folder / file
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


@contextmanager
def loading(name: str, advice: str = FIRST_DOWNLOAD) -> Iterator[None]:
    """Turn whatever the hub, torch or ONNX Runtime raises into a `ModelError` of one line."""
    try:
        yield
    except FolkwaysError as error:
        raise ModelError(str(error)) from error
    except Exception as error:
        raise ModelError(
            f"Cannot load the model {name!r} ({first_line(error)}). {advice}"
        ) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Silence transformers for a while, then give the application its own settings back."""
    from transformers.utils import logging as its_logging

    verbosity = its_logging.get_verbosity()
    its_logging.set_verbosity_error()
    hook = its_logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **{**kwargs, "disable": True})
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        its_logging.set_tqdm_hook(hook)
        its_logging.set_verbosity(verbosity)


def first_line(error: Exception) -> str:
    """As much of a library's error as fits in one of our messages."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def _is_whole(folder: Path) -> bool:
    has_vocabulary = any(any(folder.glob(pattern)) for pattern in VOCABULARIES)
    return has_vocabulary and any(_has_weights(folder, stem + suffix) for stem, suffix in WEIGHTS)


def _has_weights(folder: Path, name: str) -> bool:
    index = read_settings(folder, f"{name}.index.json")
    shards = index["weight_map"].values() if index else [name]
    return all((folder / shard).is_file() for shard in shards)
