"""Embedding on a Ray cluster. Workers get texts and return vectors, and never see a workspace."""

import logging
import re
import socket
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from folkways.embeddings.embedders import Embedder, LocalEmbedder, embed_cued, load_embedder
from folkways.errors import InputError, ModelError, needs_extra

SECONDS_TO_CONNECT = 5


class Cluster:
    """`address` is the head's `host:port`, or `auto` for the cluster that this machine is in."""

    def __init__(self, address: str) -> None:
        with needs_extra("ray", "Embedding on a cluster"):
            import pyarrow  # noqa: F401
            import ray.data  # noqa: F401
        if address != "auto":
            _knock(address)
        self._address = address

    def embed(
        self, embedder: Embedder, batches: Iterable[dict[int, list[str]]]
    ) -> Generator[tuple[list[int], NDArray[np.float32]], None, None]:
        """Each batch's IDs and vectors, in the order they are finished."""
        import pyarrow
        import ray.data

        if not isinstance(embedder, LocalEmbedder):
            raise InputError(
                f"{embedder.name} runs on a server, so a cluster would not speed it up. "
                "Leave out --ray."
            )
        tables = [pyarrow.table({"id": [*texts], "text": [*texts.values()]}) for texts in batches]
        if not tables:
            return
        with self._connected():
            # Tasks, not actors: Ray runs a lost task again and reuses its worker processes, in
            # each of which `load_embedder` keeps the model.
            embedded = ray.data.from_arrow(tables).map_batches(
                _embed, fn_args=[embedder.name], batch_size=None
            )
            for batch in embedded.iter_batches(batch_size=None, prefetch_batches=0):
                yield batch["id"].tolist(), batch["vector"]

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """A program that has connected to Ray by itself keeps its connection and its settings."""
        import ray.data

        ours = not ray.is_initialized()
        try:
            if ours:
                ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False)
                logging.getLogger("ray.data").setLevel(logging.CRITICAL)
                ray.data.DataContext.get_current().enable_progress_bars = False
            # Ray prints its news, such as a worker's death, where the results belong.
            with redirect_stdout(sys.stderr if ours else sys.stdout):
                yield
        except (ray.exceptions.RayError, ConnectionError, RuntimeError) as error:
            # A worker's error comes as the text of its traceback, with Ray's advice after it.
            causes = re.findall(r"^[\w.]+Error: (.+)", str(error), re.MULTILINE)
            cause = causes[-1] if causes else str(error).strip().partition("\n")[0]
            raise ModelError(
                f"The Ray cluster at {self._address} failed ({cause}). Every node needs the same "
                "Python, Ray and Folkways, and the model. Repeat the command to go on."
            ) from error
        finally:
            if ours:
                ray.shutdown()


def _embed(batch: dict[str, Any], name: str) -> dict[str, Any]:
    vectors = embed_cued(load_embedder(name), [list(texts) for texts in batch["text"]])
    return {"id": batch["id"], "vector": vectors}


def _knock(address: str) -> None:
    """Ray itself would keep trying a dead address for many minutes."""
    try:
        place = urlsplit(f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError(address)
        socket.create_connection((place.hostname, place.port), SECONDS_TO_CONNECT).close()
    except ValueError:
        raise InputError(
            f"{address!r} is no address for Ray Data. Give the head's host and port, such as "
            "head:6379, or `auto`, and run the command on a node of the cluster."
        ) from None
    except OSError as error:
        raise ModelError(
            f"No Ray cluster answers at {address} ({error}). Start one with: ray start --head"
        ) from error
