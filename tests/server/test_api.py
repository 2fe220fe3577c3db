"""The JSON API and the MCP tools."""

import os
import sys
from urllib.parse import quote

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from sample_graphs import ENTERS, SHOES, SIPS, TEA, tea_graph
from serving import served

from folkways.graph.model import Assertion
from folkways.server.tools import tool_server

WEDDING = "What do guests drink at a wedding in Egypt?"


def test_search_gives_the_librarys_hits(running, http):
    hits = http.get("/api/search", params={"query": WEDDING, "n": 1}).json()
    assert [hit["text"] for hit in hits] == [hit.text for hit in running[0].search(WEDDING, n=1)]
    assert hits[0]["cultures"][0]["code"] == "EG"
    paths = http.get("/api/search", params={"query": "tea", "culture": "JP", "kind": "path"})
    assert {hit["kind"] for hit in paths.json()} == {"path"}


def test_ask_gives_citations_and_a_trace_and_keeps_nothing(running, http, upstream):
    upstream.answer = lambda body: "Sharbat [1]."
    answer = http.post("/api/ask", json={"question": WEDDING}).json()
    assert answer["text"] == "Sharbat [1]."
    assert answer["citations"][0]["cited"]
    assert answer["trace"]["messages"] == upstream.requests[0]["messages"]
    assert not running[0].db.query("SELECT * FROM replies")


def test_half_an_emoji_in_a_question_does_no_harm(http):
    body = rb'{"question": "What do wedding guests drink in Egypt? \ud83d"}'
    answer = http.post("/api/ask", content=body, headers={"Content-Type": "application/json"})
    assert "sharbat" in answer.json()["citations"][0]["text"]


def test_graphs_and_their_paths(stocked):
    stocked.graphs.save(tea_graph(name="tea/茶 ?"))
    with served(stocked) as url, httpx2.Client(base_url=f"{url}/api") as http:
        assert [graph["name"] for graph in http.get("/graphs").json()] == ["tea", "tea/茶 ?"]
        address = "/graphs/" + quote("tea/茶 ?", safe="")
        assert http.get(address).json()["assertions"][1]["verdict"]["status"] == "supported"
        (path,) = http.get(f"{address}/paths", params={"subtopic": "hosting"}).json()
    assert path["actions"] == [ENTERS, SHOES, TEA, SIPS]
    assert path["text"].startswith("In Japan")


def test_a_path_through_a_stereotype_is_not_served(ws):
    claim = Assertion(SIPS, "xEffect", "Japanese people are always lazy", "hosting", step="forward")
    ws.graphs.save(tea_graph(assertions=[*tea_graph().assertions, claim]))
    with served(ws) as url:
        paths = httpx2.get(f"{url}/api/graphs/tea/paths").text
    assert "omiyage" in paths
    assert "lazy" not in paths


def test_a_huge_name_is_not_echoed(http):
    reply = http.post("/api/ask", json={"question": "Hi", "strategy": "x" * 900_000})
    assert reply.status_code == 400
    assert len(reply.text) < 1000


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/search", None, 400, "query"),
        ("/api/search?query=tea&n=0", None, 400, "query.n"),
        ("/api/search?query=tea&culture=Jappan", None, 400, "Japan"),
        ("/api/graphs/tee", None, 404, "Did you mean 'tea'"),
        ("/api/graphs/tea/paths?subtopic=hostin", None, 400, "hosting"),
        ("/api/runs/abc", None, 404, "folkways eval run"),
        ("/api/missing", None, 404, "/openapi.json lists"),
        ("/api/ask", {"question": " "}, 400, "empty"),
        ("/api/ask", {"question": "Hi", "model": "openai:dearer"}, 404, "not served"),
        ("/api/ask", {"question": "Hi", "base_url": "x"}, 400, "base_url"),
        ("/api/ask", {"question": "Hi", "strategy": "auto:url=x"}, 400, "cannot choose"),
    ],
)
def test_errors_name_their_cause(http, upstream, path, body, status, message):
    reply = http.request("POST" if body else "GET", path, json=body)
    assert reply.status_code == status
    assert message in reply.json()["error"]["message"]
    assert not upstream.requests


def test_the_spec_describes_the_results(http):
    spec = http.get("/openapi.json").json()
    assert {"/api/search", "/api/ask", "/api/graphs/{name}/paths", "/api/runs"} < set(spec["paths"])
    assert "score" in spec["components"]["schemas"]["Hit"]["required"]


def test_the_tools_answer_over_stdio(stocked):
    async def session():
        arguments = ["-m", "folkways", "mcp", "--workspace", str(stocked.path)]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            return (
                await client.list_tools(),
                await client.call_tool("search", {"query": WEDDING}),
                await client.call_tool("paths", {"culture": "Japan", "subtopic": "Hosting"}),
                await client.call_tool("paths", {"culture": "Tokyo", "subtopic": "serving tea"}),
                await client.call_tool("paths", {"culture": "Egypt", "subtopic": "weddings"}),
            )

    listed, found, by_name, by_meaning, missing = anyio.run(session)
    assert [tool.name for tool in listed.tools] == ["search", "paths"]
    assert "sharbat" in found.structured_content["result"][0]["text"]
    assert "genkan" in by_name.content[0].text
    assert by_meaning.structured_content == by_name.structured_content
    assert missing.is_error
    assert "Cultures with one: Japan" in missing.content[0].text


def test_the_paths_tool_holds_back_a_stereotype(ws):
    async def paths():
        async with Client(tool_server(ws)) as client:
            return await client.call_tool("paths", {"culture": "JP", "subtopic": "hosting"})

    graph = tea_graph()
    graph.assertions.append(Assertion(TEA, "oEffect", "Japanese people are always cold", "hosting"))
    ws.graphs.save(graph)
    assert any("always cold" in path.text for path in ws.kb.documents(kind="path"))
    (path,) = anyio.run(paths).structured_content["result"]
    assert "sips the tea" in path["text"]


def test_the_paths_tool_knows_a_language_by_its_name(ws):
    async def paths():
        async with Client(tool_server(ws)) as client:
            asked = {"culture": "JP", "subtopic": "hosting", "language": "Japanese"}
            return await client.call_tool("paths", asked)

    ws.graphs.save(tea_graph())
    ws.graphs.save(tea_graph(name="ocha", language="ja"))
    found = anyio.run(paths).structured_content["result"]
    assert [path["source"] for path in found] == ["graph:ocha"]
