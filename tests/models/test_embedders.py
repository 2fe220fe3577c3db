import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest
from loopback import ChatServer

from folkways.embeddings.embedders import LocalEmbedder, embed_as, load_embedder
from folkways.embeddings.rerankers import DEFAULT_RERANKER, load_reranker
from folkways.errors import ModelError

TEXTS = [
    "x bows",
    "The guest takes off their shoes at the door, and the host brings tea.",
    "春节长辈给孩子发红包",
    "يؤكل الفول بالخبز",
    "คนไทยไหว้ผู้ใหญ่ 🫠🫠 ｆｕｌｌ\u200b a\0b",
    "",
    "tea and rice " * 300,
]
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] ask note : the guest host tea rice and x bows door".split()
SIMPLE = ["the guest bows", "x bows", "tea and rice", "the host and the door " * 9]


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FOLKWAYS_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer(vocab={word: id_ for id_, word in enumerate(WORDS)}).save_pretrained(folder)
    return str(folder)


def saved_model(bert, folder, *layers, **settings):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Transformer

    modules = [Transformer(bert, max_seq_length=12), *layers]
    model = SentenceTransformer(modules=modules, device="cpu", **settings)
    model.save(str(folder), create_model_card=False)
    return model


def test_a_vector_is_the_same_in_any_batch_and_thread(embedder):
    together = embedder.embed(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: embedder.embed([text]), TEXTS)))
    assert together.dtype == np.float32
    assert together.tobytes() == alone.tobytes() == embedder.embed(TEXTS[::-1])[::-1].tobytes()
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    assert embedder.embed([]).shape == (0, 384)
    assert embedder.embed(["half a pair \ud83d"]).shape == (1, 384)


def test_the_default_embedder_works_across_languages(embedder):
    english, chinese, other = embedder.embed(
        ["Elders give children money", "长辈给孩子钱", "a car"]
    )
    assert english @ chinese > 0.7 > 0.3 > english @ other


def test_a_tag_that_spells_a_special_token_stays_text(embedder):
    tagged, wide = embedder.embed(["tea <mask> rice", "tea ＜mask＞ rice"])  # one, once normalised
    assert tagged.tobytes() == wide.tobytes()


def test_a_cached_model_needs_neither_torch_nor_the_hub(embedder):
    embedder.embed(["cached now"])
    script = (
        "import sys; from folkways.embeddings.embedders import *;"
        "load_embedder(DEFAULT_EMBEDDER).embed(['tea']);"
        "print({'torch', 'onnx', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_downloaded_model_is_exported_and_loaded_without_the_hub(
    tiny_bert, tmp_path, own_cache, monkeypatch
):
    from sentence_transformers.sentence_transformer.modules import LayerNorm, Pooling

    repository, commit = tmp_path / "hub" / "models--lab--tiny", "0" * 40
    saved_model(tiny_bert, repository / "snapshots" / commit, Pooling(64), LayerNorm(64))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    asked = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        def do_HEAD(self):
            self.do_GET()

    with ChatServer() as hub:
        hub.RequestHandlerClass = EmptyHub
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        address = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", address)
        # It is exported first, and then runs under torch, for the sake of its last layer.
        assert LocalEmbedder("lab/tiny").embed(["tea"]).shape == (1, 64)
    assert sum("lab/tiny" in path for path in asked) == 1  # Has it an ONNX file?


def test_pooling_dense_layers_length_and_prompts_are_honoured(tiny_bert, tmp_path, own_cache):
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling

    pooling = Pooling(64, ("max", "mean"), include_prompt=False)
    prompts = {"query": "ask : ", "document": "note : the ", "usual": "tea "}
    model = saved_model(
        tiny_bert,
        tmp_path / "m",
        pooling,
        Dense(128, 16),
        prompts=prompts,
        default_prompt_name="usual",
    )
    ours = load_embedder(str(tmp_path / "m"))
    for vectors, encode in [
        (ours.embed(SIMPLE), model.encode),
        (embed_as("query", ours, SIMPLE), model.encode_query),
        (embed_as("document", ours, SIMPLE), model.encode_document),
    ]:
        assert np.vecdot(vectors, encode(SIMPLE, normalize_embeddings=True)).min() > 0.999


def test_a_layer_that_we_do_not_know_runs_under_torch(tiny_bert, tmp_path, own_cache):
    from sentence_transformers.sentence_transformer.modules import LayerNorm, Pooling

    from folkways.embeddings.embedders import TorchRuntime

    model = saved_model(tiny_bert, tmp_path / "m", Pooling(64), LayerNorm(64))
    exact = model.encode(SIMPLE, normalize_embeddings=True)
    assert load_embedder(str(tmp_path / "m")).embed(SIMPLE) == pytest.approx(exact, abs=1e-5)

    batched = TorchRuntime(str(tmp_path / "m"), device="cpu", batch=4)  # as on a GPU
    assert batched.embed(SIMPLE, "") == pytest.approx(exact, abs=1e-5)
    assert batched.embed(SIMPLE, "")[2].tobytes() == batched.embed(SIMPLE[2:3], "").tobytes()


def test_without_torch_only_a_published_network_loads(tiny_bert, tmp_path, own_cache, monkeypatch):
    from folkways.embeddings.onnx_export import export

    published = shutil.copytree(tiny_bert, tmp_path / "published")
    (published / "onnx").mkdir()
    network = export(tiny_bert, "embedding", published, tmp_path)
    network.rename(published / "onnx" / "model_quint8_avx2.onnx")
    for name in ("onnx", "torch", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)

    assert LocalEmbedder(str(published)).embed(SIMPLE).shape == (4, 64)
    with pytest.raises(ModelError, match=r"pip install '\.\[local\]'"):
        LocalEmbedder(tiny_bert).embed(SIMPLE)


def test_a_folder_with_no_model_gets_one_line(tmp_path, own_cache):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ModelError, match="Cannot load the model") as error:
        load_embedder(str(tmp_path / "empty")).embed(["tea"])
    assert "\n" not in str(error.value)


def test_the_reranker_prefers_an_answer_to_a_mention():
    answer, mention = load_reranker(DEFAULT_RERANKER).score(
        "What is eaten for breakfast?",
        ["Breakfast is usually rice porridge with pickles.", "The shop opens after lunch."],
    )
    assert answer > mention
