"""`--max-calls` and `--max-cost`, against a server that bills as it writes."""

import threading
from contextlib import suppress

import pytest
from loopback import Response, completion, error, requests

from folkways import InputError, Limits, Paused, Workspace

IN, OUT = 2.5e-6, 10e-6  # gpt-4o's dollars for a token


@pytest.fixture
def bill(caller, server):
    """Has the server write replies of these lengths, or up to the cap. Gives what each cost."""

    def start(length_of, *, obeys_cap=True):
        costs = []

        def answer(body):
            wanted = length_of(len(costs))  # by arrival, since threads may start in any order
            written = min(wanted, body.get("max_tokens", wanted)) if obeys_cap else wanted
            costs.append(10 * IN + written * OUT)
            usage = {"prompt_tokens": 10, "completion_tokens": written}
            finish = "stop" if written == wanted else "length"
            return Response(200, completion(f"{written} tokens", finish=finish, usage=usage))

        server.answer = answer
        return costs

    return start


def test_max_calls_stops_exactly_and_the_next_run_goes_on(caller, server):
    for made in (4, 8):
        with pytest.raises(Paused, match="--max-calls 4"):
            list(caller(max_calls=4).map(requests(10)))
        assert len(server.requests) == made
    assert len(list(caller(max_calls=4).map(requests(10)))) == len(server.requests) == 10


def test_max_cost_is_not_overrun_by_calls_in_flight(caller):
    limited = caller("openai:gpt-4o", max_cost=0.002, concurrency=16)
    with pytest.raises(Paused, match="--max-cost"):
        list(limited.map(requests(40)))
    assert limited.usage.calls == 4
    assert limited.usage.cost <= 0.002


def test_max_cost_needs_a_price(caller):
    with pytest.raises(InputError, match=r"price of openai:test is unknown.*--max-calls"):
        caller(max_cost=1)


@pytest.mark.parametrize("cap", [None, 16_000])
@pytest.mark.parametrize("limit", [0.01, 0.5, 3])
def test_max_cost_holds_when_a_short_reply_is_followed_by_long_ones(caller, bill, limit, cap):
    costs = bill(lambda number: 15_000 if number else 1)
    limited = caller("openai:gpt-4o", max_cost=limit, concurrency=64)
    with pytest.raises(Paused, match="--max-cost"):
        list(limited.map(requests(100, max_tokens=cap)))
    assert limit - 0.16 < sum(costs) <= limit
    assert limited.usage.cost == pytest.approx(sum(costs))


def test_a_reply_that_the_money_cut_short_is_not_taken_for_the_answer(caller, bill):
    bill(lambda number: 15_000)
    with pytest.raises(Paused):
        list(caller("openai:gpt-4o", max_cost=0.01).map(requests(1)))
    assert caller("openai:gpt-4o").one(*requests(1)).value == "15000 tokens"


def test_a_server_that_ignores_the_cap_overruns_by_one_call_at_most(caller, bill):
    costs = bill(lambda number: 15_000 if number else 1, obeys_cap=False)
    with pytest.raises(Paused):
        list(caller("openai:gpt-4o", max_cost=0.1, concurrency=64).map(requests(100)))
    assert len(costs) == 2


def refusing_caps_over(most, refusal, server):
    answer = server.answer
    server.answer = lambda body: refusal if body.get("max_tokens", 0) > most else answer(body)


@pytest.mark.parametrize("cap", [None, 12_000])
def test_a_cap_over_the_rate_limit_is_never_dropped(caller, bill, server, cap):
    costs = bill(lambda number: 100_000 if number else 1)
    refusing_caps_over(10_000, error(429, "Request too large on tokens per min"), server)
    with suppress(Paused):
        list(caller("openai:gpt-4o", max_cost=0.5).map(requests(8, max_tokens=cap)))
    assert {"max_tokens" in body for body in server.requests} == {True}
    assert bool(costs) == (cap is None)
    assert sum(costs) <= 0.5


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "max_tokens is too large: 49990. This model supports at most 4096."),
        error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"),
    ],
)
def test_the_moneys_cap_fails_no_call_that_would_pass_without_it(caller, bill, server, refusal):
    bill(lambda number: 50)
    refusing_caps_over(4096, refusal, server)
    outcomes = caller("openai:gpt-4o", max_cost=0.5).map(requests(3))
    assert [outcome.value for outcome in outcomes] == ["50 tokens"] * 3


def test_a_call_that_times_out_counts_as_the_most_that_it_could_cost(ws, server):
    released = threading.Event()
    server.answer = lambda body: released.wait(60) and "Late."
    (ws.path / "folkways.toml").write_text("timeout = 0.1")
    slow = Workspace(ws.path).caller(
        "openai:gpt-4o", base_url=server.url, limits=Limits(max_cost=0.15)
    )
    with pytest.raises(Paused, match="timed out may have cost"):
        list(slow.map(requests(4, max_tokens=10_000)))
    released.set()
    assert 0 < sum(body["max_tokens"] for body in server.requests) * OUT <= 0.15


def test_replies_bought_under_a_limit_serve_a_run_without_one(caller, bill):
    costs = bill(lambda number: 50)
    list(caller("openai:gpt-4o", max_cost=0.1).map(requests(5)))
    assert [outcome.cached for outcome in caller("openai:gpt-4o").map(requests(5))] == [True] * 5
    assert len(costs) == 5


def cost_of(caller, server, model, usage):
    server.answer = lambda body: Response(200, completion("Tea.", usage=usage))
    return caller(model).one(*requests(1)).reply.cost


def test_thinking_that_shows_only_in_the_total_is_paid_for(caller, server):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}
    assert cost_of(caller, server, "openai:gpt-4o", usage) == pytest.approx(35 * IN + 74 * OUT)


def test_cached_prompt_tokens_have_their_own_price(caller, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 0}
    usage["prompt_tokens_details"] = {"cached_tokens": 80}
    assert cost_of(caller, server, "openai:gpt-4o", usage) == pytest.approx((20 + 80 / 2) * IN)


@pytest.mark.parametrize(
    ("own_key", "fee", "cost"), [(True, 0, 0.01), (True, 0.0005, 0.0105), (False, 0.01, 0.01)]
)
def test_openrouter_with_ones_own_provider_key_costs_both_bills(caller, server, own_key, fee, cost):
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "cost": fee, "is_byok": own_key}
    usage["cost_details"] = {"upstream_inference_cost": 0.01}
    assert cost_of(caller, server, "openrouter:a/b", usage) == pytest.approx(cost)


def test_a_refusal_is_paid_for_too(caller, server):
    declined = completion(None, message={"content": None, "refusal": "I will not."})
    server.answer = lambda body: Response(200, declined)
    (outcome,) = (paying := caller("openai:gpt-4o")).map(requests(1))
    assert "I will not." in outcome.error
    assert paying.usage.cost == pytest.approx(100 * IN + 20 * OUT)
