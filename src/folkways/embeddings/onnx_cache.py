"""Makes a model ready for ONNX Runtime, once for each user.

After that it loads with no network, and without importing torch or `huggingface_hub`.
"""

import hashlib
import logging
import platform
import re
import shutil
from contextlib import AbstractContextManager
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from filelock import FileLock

from folkways import hub
from folkways.embeddings.onnx_encoder import open_session
from folkways.embeddings.onnx_export import export, quantise
from folkways.resources import cache_folder

Task = Literal["embedding", "reranking"]

ENCODERS = "encoders"

# The names under which repositories publish int8 networks, the most portable first.
QUANTISED = ["onnx/model_quint8_avx2.onnx", "onnx/model_quantized.onnx", "onnx/model_int8.onnx"]
QUANTISED_FOR_ARM = "onnx/model_qint8_arm64.onnx"
UNQUANTISED = ["onnx/model.onnx", "model.onnx"]
SETTINGS = [
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "?_*/config.json",
    "?_Dense/model.safetensors",
]

logger = logging.getLogger(__name__)


def prepared(name: str, task: Task) -> Path:
    """A folder with `model.onnx`, `tokenizer.json` and the settings of a hub's or local model.

    It has no `model.onnx` if the model is of a kind that cannot be exported.
    """
    name = full_name(name)
    folder = _place(name)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                draft = Path(f"{folder}.part")
                shutil.rmtree(draft, ignore_errors=True)
                _prepare(name, task, draft)
                draft.rename(folder)
    return folder


def max_tokens(folder: Path) -> int:
    """The length at which sentence-transformers would cut a text."""
    if stated := hub.read_settings(folder, "sentence_bert_config.json").get("max_seq_length"):
        return int(stated)
    tokenizer = hub.read_settings(folder, "tokenizer_config.json").get("model_max_length", 512)
    positions = hub.read_settings(folder, "config.json").get("max_position_embeddings", -1)
    return int(min(tokenizer, positions if positions > 0 else 512))


def loading_encoder(name: str) -> AbstractContextManager[None]:
    """Turn any failure to load an embedder or a reranker into one line."""
    afresh = f"To fetch it afresh, delete it from {cache_folder() / ENCODERS}."
    return hub.loading(name, f"{hub.FIRST_DOWNLOAD} {afresh}")


def full_name(name: str) -> str:
    """sentence-transformers lets the names of its own models go without their owner."""
    return name if "/" in name or hub.own_folder(name) else f"sentence-transformers/{name}"


def _place(name: str) -> Path:
    identity = name
    if local := hub.own_folder(name):  # a model that is trained again is new
        files = sorted(path for path in local.rglob("*") if path.is_file())
        identity = repr([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
    label = re.sub(r"[^\w.-]+", "-", Path(name).name)[:60]
    return (
        cache_folder() / ENCODERS / f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    )


def _prepare(name: str, task: Task, target: Path) -> None:
    source, published = _fetch(name)
    target.mkdir()
    for file in (file for pattern in SETTINGS for file in source.glob(pattern)):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, copy)
    modules = hub.read_settings(target, "modules.json")
    if modules and (modules[0]["path"] or not modules[0]["type"].endswith("Transformer")):
        return
    with TemporaryDirectory(dir=target) as scratch:
        network = source / published if published else None
        if network is None or not (target / "tokenizer.json").is_file():
            network = export(name, task, target, Path(scratch), folder=hub.downloaded(name))
        elif published in UNQUANTISED and find_spec("onnx"):
            network = quantise(network, Path(scratch))
        if network:
            open_session(network, optimised_into=target)


def _fetch(name: str) -> tuple[Path, str | None]:
    """A folder with the model's settings, and the name of its best ONNX file if it has one."""
    if local := hub.own_folder(name):
        files = [file.relative_to(local).as_posix() for file in local.rglob("*.onnx*")]
        return local, _best(files)
    if name.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")

    from huggingface_hub import list_repo_files

    try:
        files = list_repo_files(name)
    except Exception:  # offline, but the hub's own cache may hold the model
        cached = hub.on_disk(name)
        if cached is None:
            raise
        return _fetch(str(cached))
    logger.info("Fetching %s. This happens once.", name)
    network = _best(files)
    wanted = [f for f in files if f == network or any(fnmatch(f, one) for one in SETTINGS)]
    if not wanted:
        raise FileNotFoundError("it has no config.json")
    return hub.download(name, wanted, subfolders=True), network


def _best(files: list[str]) -> str | None:
    on_arm = platform.machine().lower() in ("arm64", "aarch64")
    choices = [QUANTISED_FOR_ARM] * on_arm + QUANTISED + UNQUANTISED
    # A network too large for one file keeps its weights beside it. Those we export ourselves.
    return next((f for f in choices if f in files and f"{f}_data" not in files), None)
