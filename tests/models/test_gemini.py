"""Google's own SDK against a loopback stand-in."""

import pytest
from loopback import Handler, Response

from folkways import Workspace
from folkways.errors import CallError, ModelError, TransientError
from folkways.models.chat import Request

pytest.importorskip("google.genai", reason="needs the gemini extra")

FIRST, SECOND = "日本では緑茶を飲む。", "Café too. Rice."
GROUNDED = {
    "content": {"role": "model", "parts": [{"text": FIRST}, {"text": SECOND}]},
    "finishReason": "STOP",
    "groundingMetadata": {
        "webSearchQueries": ["tea in Japan"],
        "searchEntryPoint": {"renderedContent": "<div>tea</div>"},
        "groundingChunks": [{"web": {"uri": f"https://{n}.example", "title": n}} for n in "abc"],
        "groundingSupports": [
            {"segment": {"endIndex": len(FIRST.encode())}, "groundingChunkIndices": [0]},
            {"segment": {"partIndex": 1, "endIndex": 10}, "groundingChunkIndices": [0, 1, 7]},
        ],
    },
}
USAGE = {"promptTokenCount": 5, "toolUsePromptTokenCount": 20, "candidatesTokenCount": 7}


@pytest.fixture
def complete(ws, server, monkeypatch):
    settings = f'[servers.gemini]\nbase_url = "{server.url}"\nkey_variable = "GEMINI_API_KEY"'
    (ws.path / "folkways.toml").write_text(settings)
    monkeypatch.setenv("GEMINI_API_KEY", "k")
    model = Workspace(ws.path).providers.chat("gemini:flash")

    def search(body, status=200):
        server.answer = lambda _: Response(status, body)
        return model.complete([Request.of("Tea?", web=True, temperature=0.5)])[0]

    return search


def test_byte_offsets_in_parts_become_characters_in_the_answer(complete, server):
    reply = complete({"candidates": [GROUNDED], "usageMetadata": USAGE})
    spans = [
        (page["title"], page["end"] and reply.text[page["start"] : page["end"]])
        for page in reply.search["citations"]
    ]
    assert spans == [("a", FIRST), ("a", "Café too."), ("b", "Café too."), ("c", None)]
    assert (reply.input_tokens, reply.output_tokens) == (25, 7)
    assert server.requests[0]["tools"] == [{"googleSearch": {}}]
    assert server.headers[0]["x-goog-api-key"] == "k"


def test_ask_marks_the_claims_and_shows_the_searches(ws, server, cli, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "k")
    server.answer = lambda _: Response(200, {"candidates": [GROUNDED]})
    command = ["ask", "Tea?", "-s", "search-native", "-m", "gemini:flash", "--base-url", server.url]
    result = cli(*command)
    assert result.out.startswith(f"{FIRST} [1]Café too. [1] [2] Rice.\n")
    assert "https://b.example" in result.out
    assert "tea in Japan" in result.err
    assert cli(*command, "--json").json["search"]["suggestions"] == "<div>tea</div>"
    assert ws.db.query("SELECT * FROM replies") == []


def test_it_records_that_no_search_took_place(complete):
    reply = complete({"candidates": [{"content": {"parts": [{"text": "Tea."}]}}]})
    assert (reply.text, reply.search["searched"], reply.input_tokens) == ("Tea.", False, None)


def test_a_blocked_prompt_fails_alone(complete):
    error = complete({"promptFeedback": {"blockReason": "SAFETY"}})
    assert isinstance(error, CallError)
    assert "SAFETY" in str(error)


def test_a_rate_limit_is_waited_out_but_not_a_daily_quota(complete):
    error = {"code": 429, "message": "Check billing", "details": [{"retryDelay": "4.5s"}]}
    assert complete({"error": error}, 429).retry_after == 4.5
    error["details"].append({"violations": [{"quotaId": "RequestsPerDay"}]})
    with pytest.raises(ModelError, match="spent"):
        complete({"error": error}, 429)


def test_a_reply_that_is_not_json_may_be_retried(complete):
    assert isinstance(complete("<html>"), TransientError)


def test_a_developers_turn_is_a_system_instruction_and_previews_are_reached(ws, server):
    paths = []

    class Noting(Handler):
        def do_POST(self):  # noqa: N802
            paths.append(self.path)
            super().do_POST()

    server.RequestHandlerClass = Noting
    server.answer = lambda _: Response(200, {"candidates": [GROUNDED]})
    model = ws.providers.chat("gemini:x-preview", server.url)
    turns = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Tea?"}]
    model.complete([Request(turns, web=True)])
    assert paths == ["/v1beta/models/x-preview:generateContent"]
    assert [turn["role"] for turn in server.requests[0]["contents"]] == ["user"]
    assert server.requests[0]["systemInstruction"]["parts"] == [{"text": "Be brief."}]


def test_a_search_has_its_fee(caller, server):
    def cost(candidate):
        server.answer = lambda _: Response(200, {"candidates": [candidate], "usageMetadata": USAGE})
        return caller("gemini:gemini-2.5-flash").one(Request.of("Tea?", web=True)).reply.cost

    unsearched = cost({"content": GROUNDED["content"]})
    assert cost(GROUNDED) - unsearched == pytest.approx(0.035)
