import zlib

import pytest
from loopback import ChatServer, Response


def word_counts(body):
    """Embeddings by which texts are similar when they share words."""
    rows = []
    for index, text in enumerate(body["input"]):
        slots = [zlib.crc32(word.encode()) % 64 for word in text.split() if len(word) > 3]
        rows.append({"index": index, "embedding": [slots.count(n) + 0.01 for n in range(64)]})
    return Response(200, {"data": rows})


@pytest.fixture(scope="module")
def quick_settings():
    """A `folkways.toml` whose embedder loads no model, for tests that are not about meaning."""
    with ChatServer(word_counts) as server:
        yield f'embedder = "quick:words"\n[servers.quick]\nbase_url = "{server.url}"\n'


@pytest.fixture
def quick_embedder(quick_settings, tmp_path):
    """Puts those settings where `ws` will open, so name it in `usefixtures`."""
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace" / "folkways.toml").write_text(quick_settings)
