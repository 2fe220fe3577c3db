"""The library, the commands, the API, MCP and the pages agree on what may be used."""

import anyio
import httpx2
import pytest
from mcp import Client
from serving import served

from folkways.cultures import Culture
from folkways.graph.model import Assertion, Graph, Verdict
from folkways.server.tools import tool_server

OPENS, BARGAINS = "a market opens", "buyers bargain over prices"
ENDINGS = {
    None: "the seller offers hibiscus tea",
    "contradicted": "the seller sings an anthem",
    "rejected": "the seller hides the scales",
    "stereotype": "Egyptians are greedy and dishonest",
}


@pytest.fixture
def market(ws):
    last = {why: Assertion(BARGAINS, "oNext", tail, "markets") for why, tail in ENDINGS.items()}
    assertions = [Assertion(OPENS, "oNext", BARGAINS, "markets"), *last.values()]
    ws.graphs.save(Graph("market", Culture("EG", "Egypt"), assertions=assertions))
    ws.graphs.add_verdicts("market", {last["contradicted"].edge: Verdict("contradicted")})
    ws.graphs.veto("trial", {"market": [last["rejected"].edge]})
    return ws


def told(text):
    return [why for why, tail in ENDINGS.items() if tail in str(text)]


def test_every_way_out_gives_the_sound_ending_alone(market, cli):
    query = f"Egypt: {BARGAINS}, and " + " or ".join(ENDINGS.values())

    async def over_mcp():
        async with Client(tool_server(market)) as client:
            return await client.call_tool("paths", {"culture": "Egypt", "subtopic": "markets"})

    with served(market) as url:
        ways = {
            "search": market.search(query, n=20),
            "ground": market.ground([{"role": "user", "content": query}], strategy="kb").evidence,
            "graph paths": cli("graph", "paths", "market").out,
            "api": httpx2.get(f"{url}/api/graphs/market/paths").text,
            "mcp": anyio.run(over_mcp),
        }
    assert {way: told(found) for way, found in ways.items()} == {way: [None] for way in ways}


def test_the_api_and_the_page_say_why(market):
    with served(market) as url:
        assertions = httpx2.get(f"{url}/api/graphs/market").json()["assertions"]
        page = httpx2.get(f"{url}/explore", params={"graph": "market"}).text
    reasons = {one["tail"]: [why["reason"] for why in one["objections"]] for one in assertions}
    assert reasons == {BARGAINS: []} | {tail: [why] if why else [] for why, tail in ENDINGS.items()}
    assert page.count("<title>Kept out of grounding") == 3
    assert "By the raters of <bdi>trial</bdi>" in page
