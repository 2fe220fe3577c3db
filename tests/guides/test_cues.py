import guide_writer
from guide_writer import labels_of
from sample_graphs import tea_graph

from folkways import Limits

TEA = {"culture": "Iran", "text": "Tea is served first."}


def cues(ws):
    return {one.text: one.cues for one in ws.kb.documents()}


def test_documents_without_cues_get_two_and_keep_them(cli, ws, scripted, table):
    file = table(
        TEA,
        TEA | {"text": "Shoes come off.", "cues": ["Boots on?"]},
        TEA | {"text": "They are all poets.", "kind": "stereotype"},
    )
    ws.kb.add("table", file, name="ours", trust="high")
    assert "Did you mean 'ours'" in cli("kb", "cue", "our", "-m", "openai:a").err
    assert cli("kb", "cue", "ours", "-m", "openai:a", "--dry-run", "--json").json["calls"] == 1
    assert scripted.requests == []

    assert cli("kb", "cue", "ours", "-m", "openai:a", "--json").json["cued"] == 1
    (source,) = ws.kb.sources()
    assert (source.kind, source.trust, source.embedded) == ("table", "high", 3)
    ws.kb.add("table", file, name="ours")
    assert cues(ws) == {
        "Tea is served first.": ("Why Tea is served first.?", "I will go ahead"),
        "Shoes come off.": ("Boots on?",),
        "They are all poets.": (),
    }
    assert ws.guides.cue("ours", "openai:b").usage.calls == 0


def test_a_graphs_assertions_get_cues_and_its_paths_do_not(ws, guides):
    ws.graphs.save(tea_graph())
    guides.cue("graph:tea", "openai:a", index=False)
    ws.graphs.save(tea_graph())
    assert {(one.kind, len(one.cues)) for one in ws.kb.documents()} == {
        ("assertion", 2),
        ("path", 0),
    }


def test_a_guides_cues_go_into_its_statements(guides, table):
    guides.import_(table(TEA), index=False)
    guides.cue("guide:iran-en", "openai:a", index=False)
    assert guides.load("Iran").statements[0].cues[1] == "I will go ahead"


def test_a_batch_that_comes_back_in_parts_is_paid_for_once(ws, table, jobs, run_batch):
    def cue():
        return ws.guides.cue("ours", "openai:a", index=False, limits=Limits(batch=jobs))

    def skipping(body):
        return guide_writer.reply(body).replace(next(iter(labels_of(body))), "1")

    ws.kb.add("table", table(*(TEA | {"text": f"Cup {n}."} for n in range(60))), name="ours")
    cue()
    run_batch(skipping, only=slice(1))
    work = cue()
    assert (work.cued, work.left, work.rejects) == (24, 36, {"without two cues": 1})
    assert run_batch() == 2
    assert (cue().cued, run_batch(), cue().left) == (35, 1, 0)
    assert all(text in own[0] for text, own in cues(ws).items())
