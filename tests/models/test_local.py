"""Real small models, checked against transformers used directly."""

import json
import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock, patch
from weakref import WeakSet

import pytest

from folkways import hub
from folkways.errors import CallError, MissingExtraError, ModelError
from folkways.models.chat import Request
from folkways.models.local import LocalModel

torch = pytest.importorskip("torch", reason="needs the 'local' extra")
transformers = pytest.importorskip("transformers", reason="needs the 'local' extra")

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASE = "distilbert/distilgpt2"
T5 = "google/flan-t5-small"
QUESTIONS = [
    "Name the capital of France.",
    "Name the capital of Japan, in one word.",
    "Name the drink of Britain.",
]
OPTIONS = ("Paris", "Tokyo", "a pot of strong tea", "Paris, of course")
DISHES = {
    "type": "object",
    "properties": {
        "dishes": {
            "type": "array",
            "items": {"type": "string", "maxLength": 12},
            "minItems": 2,
            "maxItems": 2,
        }
    },
    "required": ["dishes"],
    "additionalProperties": False,
}


def one(name, request, **options):
    [reply] = LocalModel(str(name)).complete([request], **options)
    return reply


class Direct:
    """The plainest use of transformers: one text at a time, with no cache of prefixes."""

    def __init__(self, name):
        folder = hub.fetch(name)
        auto = transformers.AutoModelForCausalLM
        self.seq2seq = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
        if self.seq2seq:
            auto = transformers.AutoModelForSeq2SeqLM
        self.name = name
        self.model = auto.from_pretrained(folder, dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def prompt(self, question):
        if self.tokenizer.chat_template:
            question = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": question}], tokenize=False, add_generation_prompt=True
            )
        return self.tokenizer.encode(question)

    @torch.inference_mode()
    def likelihood(self, question, option):
        prompt = self.prompt(question)
        gap = "" if self.seq2seq or self.tokenizer.chat_template else " "
        ending = self.tokenizer.encode(gap + option, add_special_tokens=False)
        tokens = prompt if self.seq2seq else prompt + ending
        labels = ending if self.seq2seq else [-100] * len(prompt) + ending
        loss = self.model(input_ids=torch.tensor([tokens]), labels=torch.tensor([labels])).loss
        return -float(loss) * len(ending)

    def greedy(self, question, length):
        prompt = self.prompt(question)
        [tokens] = self.model.generate(
            torch.tensor([prompt]), max_new_tokens=length, do_sample=False
        )
        new = tokens if self.seq2seq else tokens[len(prompt) :]
        return self.tokenizer.decode(new, skip_special_tokens=True).strip()


@pytest.fixture(scope="module", params=[BASE, T5])
def direct(request):
    return Direct(request.param)


@pytest.fixture(scope="module")
def tokenizer():
    """A real chat template and special tokens, over a vocabulary that is quick to load."""
    real = transformers.AutoTokenizer.from_pretrained(hub.fetch(CHAT))
    return real.train_new_from_iterator([*QUESTIONS, *OPTIONS], 400)


def toy(folder, tokenizer, *, template=None, kind="llama", **settings):
    """Saves a model with random weights."""
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        initializer_range=0.3,
        **settings,
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if template:
        (folder / "chat_template.jinja").write_text(template)
    return folder


def test_likelihoods_in_a_batch_match_a_direct_computation(direct):
    requests = [Request.of(question, options=OPTIONS) for question in QUESTIONS]
    for question, reply in zip(QUESTIONS, LocalModel(direct.name).complete(requests), strict=True):
        expected = {option: direct.likelihood(question, option) for option in OPTIONS}
        assert reply.likelihoods == pytest.approx(expected, abs=2e-3)
        assert reply.text == max(expected, key=expected.get)
        assert (reply.input_tokens, reply.cost) == (len(direct.prompt(question)), 0.0)


def test_greedy_replies_in_a_batch_match_transformers(direct):
    requests = [Request.of(question, temperature=0, max_tokens=8) for question in QUESTIONS]
    replies = LocalModel(direct.name).complete(requests)
    assert [reply.text for reply in replies] == [direct.greedy(q, 8) for q in QUESTIONS]


@pytest.mark.parametrize(
    "settings", [{"kind": "llama"}, {"kind": "mistral", "sliding_window": 8}, {"kind": "qwen3"}]
)
def test_chat_models_match_transformers(tmp_path, tokenizer, settings):
    folder = str(toy(tmp_path, tokenizer, **settings))
    direct = Direct(folder)
    written = [Request.of(question, temperature=0, max_tokens=6) for question in QUESTIONS]
    replies = LocalModel(folder).complete(written)
    assert [reply.text for reply in replies] == [direct.greedy(q, 6) for q in QUESTIONS]
    scored = LocalModel(folder).complete([Request.of(q, options=OPTIONS) for q in QUESTIONS])
    for question, reply in zip(QUESTIONS, scored, strict=True):
        expected = {option: direct.likelihood(question, option) for option in OPTIONS}
        assert reply.likelihoods == pytest.approx(expected, abs=2e-3)


def test_the_makers_beams_and_penalties_do_not_apply(tmp_path, tokenizer):
    plain = toy(tmp_path / "plain", tokenizer)
    tuned = shutil.copytree(plain, tmp_path / "tuned")
    (tuned / "generation_config.json").write_text('{"num_beams": 3, "repetition_penalty": 0.01}')
    request = Request.of("Hello", max_tokens=8)
    assert one(tuned, request) == one(plain, request)


def test_a_short_prompt_does_not_run_a_longer_one_off_the_end_of_the_context(tmp_path, tokenizer):
    template = "{{ messages[0].content }}"
    folder = toy(tmp_path, tokenizer, template=template, kind="gpt2", n_positions=24)
    replies = LocalModel(str(folder)).complete([Request.of("#" * length) for length in (16, 20)])
    assert [(reply.output_tokens, reply.finish) for reply in replies] == [
        (8, "length"),
        (4, "length"),
    ]


def test_a_space_at_the_boundary_joins_the_options_token():
    plain, spaced_prompt, spaced_options = LocalModel(BASE).complete(
        [
            Request.of("The capital of France is", options=["Paris", "Rome"]),
            Request.of("The capital of France is ", options=["Paris", "Rome"]),
            Request.of("The capital of France is", options=[" Paris", " Rome"]),
        ]
    )
    expected = pytest.approx(list(plain.likelihoods.values()), abs=1e-3)
    assert list(spaced_prompt.likelihoods.values()) == expected
    assert list(spaced_options.likelihoods.values()) == expected


def test_options_that_the_vocabulary_cannot_tell_apart_are_not_guessed_at():
    assert "cannot tell" in str(one(T5, Request.of("Pick one.", options=["茶", "米"])))


def test_a_sample_depends_on_its_request_alone():
    request = Request.of("Once upon a time", temperature=1, max_tokens=10)
    others = [
        Request.of("Once upon a hill there", temperature=1, max_tokens=3),
        replace(request, sample=1),
    ]
    torch.manual_seed(1)
    alone = one(BASE, request)
    torch.manual_seed(2)
    state = torch.get_rng_state()
    _, redrawn, together = LocalModel(BASE).complete([*others, request])
    assert together == alone
    assert redrawn.text != alone.text
    assert torch.equal(torch.get_rng_state(), state)


def test_no_temperature_means_the_models_own(tmp_path, tokenizer):
    request = Request.of("Hello", max_tokens=5)
    greedy = toy(tmp_path / "greedy", tokenizer)
    sampling = shutil.copytree(greedy, tmp_path / "sampling")
    (sampling / "generation_config.json").write_text('{"do_sample": true, "temperature": 2.0}')
    assert one(greedy, request) == one(greedy, replace(request, temperature=0))
    assert one(sampling, request) == one(greedy, replace(request, temperature=2.0))
    assert one(sampling, request) != one(greedy, request)


@pytest.mark.parametrize("name", [CHAT, BASE])
def test_replies_keep_to_a_schema(name):
    requests = [Request.of(f"List dishes of {place}.", schema=DISHES) for place in ("Peru", "Java")]
    replies = LocalModel(name).complete(requests)
    for reply in replies:
        dishes = json.loads(reply.text)["dishes"]
        assert reply.text.startswith('{"dishes":["')
        assert (len(dishes), reply.finish) == (2, "stop")
        assert max(map(len, dishes)) <= 12
    assert one(name, requests[1]) == replies[1]


def test_a_reply_that_is_cut_says_so():
    text, structured, whole = LocalModel(CHAT).complete(
        [
            Request.of("Tell a long story.", max_tokens=4),
            Request.of("List some dishes.", max_tokens=2, schema=DISHES),
            Request.of("What is the capital of France?", max_tokens=20),
        ]
    )
    assert (text.finish, text.output_tokens) == ("length", 4)
    assert (structured.finish, structured.output_tokens) == ("length", 2)
    assert whole.finish == "stop"
    assert "Paris" in whole.text


def test_a_bad_request_fails_alone():
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    *failures, fine = LocalModel(BASE).complete(
        [
            Request.of("word " * 1100),
            Request.of("word " * 1100, options=["A", "B"]),
            Request.of("Hello", schema={"type": "teapot"}),
            Request.of(" "),
            Request(image),
            Request.of("Hello \ud800", max_tokens=2),
        ]
    )
    causes = ["at most 1,023", "less evidence", "JSON schema", "empty", "only text"]
    for failure, cause in zip(failures, causes, strict=True):
        assert isinstance(failure, CallError)
        assert cause in str(failure)
    assert fine.output_tokens == 2


def test_t5_reads_beyond_its_nominal_length_but_not_without_end():
    assert LocalModel(T5).context == 512
    assert one(T5, Request.of("word " * 520, options=["A", "B"])).input_tokens == 521
    assert "at most 2,048" in str(one(T5, Request.of("word " * 2100)))


def test_t5_says_that_it_cannot_write_json():
    assert "cannot write JSON" in str(one(T5, Request.of("List dishes.", schema=DISHES)))


def test_streamed_pieces_add_up_to_the_reply():
    pieces = []
    reply = one(BASE, Request.of("茶 茶 茶 茶 茶 茶", max_tokens=12), on_text=pieces.append)
    assert len(pieces) > 2
    assert "".join(pieces) == reply.text
    assert "茶" in reply.text


def test_a_slow_reply_gives_signs_of_life(monkeypatch, caplog):
    monkeypatch.setattr("folkways.models.local.runner.LONGEST_SILENCE", 0)
    with caplog.at_level("INFO", logger="folkways"):
        one(BASE, Request.of("Tea is served with", max_tokens=2))
    assert "2 tokens so far" in caplog.text


def test_a_listener_can_stop_a_reply_and_the_model_still_works():
    def stop(_):
        raise KeyboardInterrupt

    request = Request.of("Tea is served with", max_tokens=5)
    before = one(BASE, request)
    with pytest.raises(KeyboardInterrupt):
        one(BASE, request, on_text=stop)
    assert one(BASE, request) == before


def test_a_listeners_error_is_not_blamed_on_the_model(ws):
    def leave(_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        ws.caller(f"local:{BASE}").one(Request.of("Tea is", max_tokens=2), on_text=leave)


def test_threads_get_the_replies_that_one_thread_gets():
    requests = [Request.of(question, temperature=1, max_tokens=4) for question in QUESTIONS]
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda request: one(BASE, request), requests))
    assert replies == [one(BASE, request) for request in requests]


@pytest.mark.parametrize(
    "on_system", ["{{ raise_exception('no system turns') }}", ""], ids=["refused", "dropped"]
)
def test_a_system_turn_reaches_a_model_whose_template_has_none(tmp_path, tokenizer, on_system):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}"
        + on_system
        + "{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    folder = toy(tmp_path, tokenizer, template=template)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    joined = Request.of("Be brief.\n\nHello", options=OPTIONS)
    expected = one(folder, joined).likelihoods
    assert one(folder, Request(turns, options=OPTIONS)).likelihoods == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("{% if enable_thinking is false %} plain{% endif %}", "Hello plain"),
        ("<think>", "Hello<think>\n\n</think>\n\n"),
    ],
)
def test_thinking_is_turned_off(tmp_path, tokenizer, ending, expected):
    folder = toy(tmp_path, tokenizer, template="{{ messages[0].content }}" + ending)
    reply = one(folder, Request.of("Hello", max_tokens=1))
    assert reply.input_tokens == len(tokenizer.encode(expected))


def test_reasoning_is_neither_returned_nor_streamed():
    pieces = []
    pattern = "<think>hm</think> tea\n" * 4
    reply = one(BASE, Request.of(pattern, max_tokens=8), on_text=pieces.append)
    assert reply.text == "".join(pieces) == "tea"


def test_a_special_token_in_a_prompt_stays_text():
    plain, marked = (one(T5, Request.of(text, options="AB")) for text in ("Hi", "Hi</s>"))
    assert marked.input_tokens > plain.input_tokens + 1


def test_a_large_model_on_a_cpu_scores_exactly_and_writes_soundly(tmp_path, monkeypatch):
    from folkways.models.local.network import HalfLinear

    question = Request.of("What is the capital of France?", max_tokens=8)
    requests = [question, replace(question, options=["Paris", "Rome"])]
    written, scored = LocalModel(CHAT).complete(requests)
    monkeypatch.setattr("folkways.models.local.network.LARGE", 0)
    monkeypatch.setattr("folkways.models.local.network._best_device", lambda: "cpu")
    for file in hub.fetch(CHAT).iterdir():
        (tmp_path / file.name).symlink_to(file)
    with patch.object(
        HalfLinear, "forward", autospec=True, side_effect=HalfLinear.forward
    ) as forward:
        assert one(tmp_path, requests[1]).likelihoods == pytest.approx(scored.likelihoods, abs=2e-3)
    assert forward.called
    # Rounding may tip a near tie, such as whether to go on after the answer.
    assert one(tmp_path, question).text.partition(".")[0] == written.text.partition(".")[0]
    assert "Paris" in written.text


def test_a_model_trained_again_is_a_new_endpoint(tmp_path, tokenizer):
    before = LocalModel(str(toy(tmp_path, tokenizer))).endpoint
    assert LocalModel(str(tmp_path)).endpoint == before
    assert LocalModel(str(toy(tmp_path, tokenizer, kind="qwen3"))).endpoint != before


def test_web_search_is_refused():
    with pytest.raises(ModelError, match="no web search"):
        one(CHAT, Request.of("Hello", web=True))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (None, "has no config.json"),
        ("{not json", "Cannot load"),
        ('{"model_type": "gpt2", "n_layer": 1}', "Cannot load"),
        ('{"model_type": "bert", "architectures": ["BertForMaskedLM"]}', "does not write text"),
        ('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}', "no code of the model"),
    ],
)
def test_a_folder_that_cannot_be_used_gets_one_line(tmp_path, config, cause):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(ModelError, match=cause) as caught:
        one(tmp_path, Request.of("Hello"))
    assert "\n" not in str(caught.value)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_is_nowhere_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="neither a folder nor"):
        one(tmp_path / "absent", Request.of("Hello"))
    with pytest.raises(ModelError, match="Check the name and the network"):
        one("nobody/nothing", Request.of("Hello"))


def test_a_missing_extra_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "folkways.models.local.runner", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[local\]'"):
        one("not/loaded", Request.of("Hello"))


def test_torch_waits_until_a_reply_is_needed():
    hub.fetch(T5)
    script = (
        "import sys; from folkways.models.local import LocalModel;"
        f"print(LocalModel({T5!r}).context, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "512 False\n"


@pytest.mark.parametrize("name", [BASE, T5])
def test_a_cached_model_runs_in_silence_with_no_network(name, monkeypatch, capfd, caplog, recwarn):
    hub.fetch(name)
    monkeypatch.setattr("folkways.models.local.model._runners", {})
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    transformers.utils.logging.warning_once.cache_clear()
    monkeypatch.setattr("socket.getaddrinfo", look_up := Mock(side_effect=OSError))
    monkeypatch.setattr("socket.socket.connect", connect := Mock(side_effect=OSError))
    capfd.readouterr()
    scored, written = LocalModel(name).complete(
        [Request.of("Is ice cold?", options=["yes", "no"]), Request.of("Ice is", max_tokens=1)]
    )
    assert (list(scored.likelihoods), written.output_tokens) == (["yes", "no"], 1)
    assert (capfd.readouterr(), caplog.messages, recwarn.list) == (("", ""), [], [])
    assert (look_up.call_count, connect.call_count) == (0, 0)


def test_a_run_over_several_models_holds_one_at_a_time(ws, tmp_path, tokenizer, monkeypatch):
    from folkways.models.local import network

    models = [f"local:{toy(tmp_path / name, tokenizer)}" for name in ("first", "second")]
    row = {"id": 1, "question": "Tea?", "options": ["yes", "no"], "answer": "A", "culture": "Iran"}
    (tmp_path / "questions.jsonl").write_text(json.dumps(row))
    load, alive, counts = network._load, WeakSet(), []

    def load_and_count(folder):
        alive.add(model := load(folder))
        counts.append(len(alive))
        return model

    monkeypatch.setattr(network, "_load", load_and_count)
    data = tmp_path / "questions.jsonl"
    ws.evaluate("mcq", data=data, models=models, strategies=["vanilla"])
    assert counts == [1, 1]
