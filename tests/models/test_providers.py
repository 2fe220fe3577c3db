"""Models of one's own: as objects, and through a registered provider."""

import pytest

from folkways import InputError, Limits, ModelError, Workspace
from folkways.errors import CallError, Paused
from folkways.models.calls import Caller
from folkways.models.chat import ChatModel, Reply, Request
from folkways.models.prices import Price
from folkways.models.providers import PROVIDERS

QUESTIONS = [Request.of(dish) for dish in ("tea", "rice", "dal")]


class Shout(ChatModel):
    name = "shout"

    def complete(self, requests, on_text=None):
        return [Reply(request.messages[-1]["content"].upper()) for request in requests]


class Scripted(ChatModel):
    def __init__(self, script, name="scripted"):
        self.name, self._script = name, script

    def complete(self, requests, on_text=None):
        return self._script(requests)


@pytest.fixture
def register(monkeypatch):
    """Registers a provider for one test."""
    monkeypatch.setattr(PROVIDERS, "_parts", dict(PROVIDERS))
    return PROVIDERS.register


def caller_of(ws, model, **limits):
    chat, tariff = ws.providers.chat(model), ws.providers.tariff(model)
    return Caller(ws.db, chat, tariff=tariff, limits=Limits(concurrency=1, **limits))


def with_settings(ws, settings):
    (ws.path / "folkways.toml").write_text(settings)
    return Workspace(ws.path)


def test_a_model_with_only_a_name_and_complete_is_cached_and_limited(ws):
    with pytest.raises(Paused, match="--max-calls 2"):
        list(caller_of(ws, Shout(), max_calls=2).map(QUESTIONS))
    again = caller_of(ws, Shout(), max_calls=1)
    outcomes = [(outcome.value, outcome.cached) for outcome in again.map(QUESTIONS)]
    assert outcomes == [("TEA", True), ("RICE", True), ("DAL", False)]
    assert (again.usage.calls, again.usage.cost) == (1, None)


def test_a_model_that_does_not_stream_is_still_heard(ws):
    pieces = []
    caller_of(ws, Shout()).one(QUESTIONS[0], on_text=pieces.append)
    assert pieces == ["TEA"]


def test_a_model_declares_its_price_and_the_settings_override_it(ws):
    model = Scripted(lambda _: [Reply("Yes.", input_tokens=10, output_tokens=1)])
    with pytest.raises(InputError, match="price of scripted is unknown"):
        caller_of(ws, model, max_cost=1)
    model.tariff = Price(1000, 0)
    assert caller_of(ws, model, max_cost=1).one(QUESTIONS[0]).reply.cost == 0.01
    ws = with_settings(ws, "[prices.scripted]\ninput = 2000\noutput = 0")
    assert caller_of(ws, model).one(QUESTIONS[1]).reply.cost == 0.02


def test_a_model_that_reports_its_cost_needs_no_price(ws):
    model = Scripted(lambda _: [Reply("Yes.", cost=0.4)])
    model.reports_cost = True
    caller = caller_of(ws, model, max_cost=1)
    with pytest.raises(Paused, match="--max-cost"):
        list(caller.map(QUESTIONS))
    assert caller.usage.cost == 0.8


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda _: {}["key"], "scripted failed. KeyError: 'key'"),
        (lambda _: [], r"one Reply or CallError for each request. Given 1, it returned \[\]"),
        (lambda _: [Reply("a"), Reply("b")], "one Reply or CallError"),
        (lambda _: ["Yes."], "one Reply or CallError"),
        (lambda _: Reply("Yes."), "one Reply or CallError"),
        (lambda _: [Reply(None)], "one Reply or CallError"),
    ],
)
def test_a_broken_model_is_named_and_nothing_of_it_is_cached(ws, script, message):
    with pytest.raises(ModelError, match=message):
        list(caller_of(ws, Scripted(script)).map(QUESTIONS))
    assert not ws.db.query("SELECT * FROM replies")


def test_a_call_error_costs_only_its_own_request(ws):
    model = Scripted(lambda asked: [CallError("No.") if asked == QUESTIONS[1:2] else Reply("Yes.")])
    assert [outcome.error for outcome in caller_of(ws, model).map(QUESTIONS)] == [None, "No.", None]


@pytest.mark.parametrize(
    ("model", "message"),
    [(Scripted(None, name=""), "needs a `name`"), (Shout, "ChatModel object"), (3, "not 3")],
)
def test_what_is_no_model_is_refused(ws, model, message):
    with pytest.raises(InputError, match=message):
        ws.providers.chat(model)


def test_a_registered_provider_answers_on_the_command_line(cli, ws, register):
    def greeter(spec):
        return Scripted(lambda _: [Reply(f"{spec.bare_name} at {spec.base_url}")], spec.name)

    register("greeter", greeter)
    command = ["ask", "Who?", "-m", "greeter:ana:v2", "--base-url", "home", "-s", "vanilla"]
    assert cli(*command).out == "ana:v2 at home\n"
    assert "Did you mean 'greeter'" in cli("ask", "Who?", "-m", "greter:ana").err
    assert ws.providers.server("greeter") is None
    with pytest.raises(InputError, match="has no embedders"):
        ws.providers.embedder("greeter:ana")
    with_settings(ws, 'model = "greeter:ana"')
    assert cli("doctor").code == 0


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        (lambda spec: 1 / 0, "cannot make mine:a. ZeroDivisionError"),
        (lambda spec: None, "must return a ChatModel"),
        (lambda spec: Shout(), "whose name is 'mine:a'"),
    ],
)
def test_a_broken_provider_is_named(ws, register, provider, message):
    register("mine", provider)
    with pytest.raises(ModelError, match=message):
        ws.providers.chat("mine:a")


def test_a_built_in_provider_behaves_the_same_under_another_name(ws, register):
    register("copy", PROVIDERS["openrouter"])
    model = ws.providers.chat("copy:openai/gpt-4o")
    assert (model.searches_web, model.reports_cost) == (True, True)
    assert model.endpoint == "https://openrouter.ai/api/v1"


def test_a_named_server_moves_a_provider_but_never_a_local_model(ws, server):
    tables = (f'[servers.{name}]\nbase_url = "{server.url}"' for name in ("ollama", "local", "lab"))
    providers = with_settings(ws, "\n".join(tables)).providers
    moved = providers.chat("ollama:qwen3")
    assert (moved.endpoint, moved.context, moved.tariff) == (server.url, 4096, Price(0, 0))
    assert providers.chat("local:google/flan-t5-small").endpoint == "local"
    assert (providers.chat("lab:big").endpoint, providers.tariff("lab:big")) == (server.url, None)
