"""A workspace with every kind of record, and what the public API shows of it.

Run this file to keep a sample of the current format under `tests/stored/`. Its ratings are
simulated.
"""

import gzip
import json
import shutil
import tempfile
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

import guide_writer
import writer
from loopback import ChatServer
from sample_graphs import tea_graph

import folkways
from folkways.models.chat import Request
from folkways.store import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
GREETING = Request.of("Hello?")
FILES = {
    "customs.csv": "text,culture\nGuests drink sharbat at weddings.,Egypt\n"
    + "お正月にお雑煮を食べる。,Japan\n",
    "questions.csv": "id,question,options,answer,culture\n"
    + '1,What do guests drink at a wedding in Egypt?,"[""sharbat"", ""cocoa""]",A,Egypt\n',
    "gold.csv": "culture,text,correct\n"
    + "".join(f'Japan,"In Japan, the sea is dry on day {day}.",no\n' for day in range(5)),
}


def answer(body):
    if guide_writer.job_of(body):
        return guide_writer.reply(body)
    fields = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    is_extraction = {"assertions", "between", "same"} & set(fields.get("properties", ()))
    return writer.write(body) if is_extraction else "A"


def fill(ws, model):
    """It writes its input files into the current folder."""
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    ws.db.execute("INSERT INTO settings VALUES ('sample', 'yes')")
    ws.kb.add("table", "customs.csv", licence="CC0")
    ws.kb.add_cues("customs", {"Guests drink sharbat at weddings.": ["What is in the red glass?"]})
    ws.guides.write("Kenya", model, situations=["gifts", "greetings"], statements=3)
    ws.guides.check("Kenya", f"{model}-checker")
    ws.graphs.save(tea_graph())
    ws.extract("Egypt", model, subtopics=["breakfast"], depth=1, expand=1)
    ws.caller(model).one(GREETING)
    ws.evaluate("mcq", data="questions.csv", models=[model], strategies=["vanilla", "auto"])
    ws.studies.create("trial", "graph-quality", graphs=["tea"], gold="gold.csv", simulated=True)
    simulate_raters(ws, "trial")
    ws.studies.reject("trial")
    ws.studies.create("review", "guide-review", guides=["Kenya"], statements=1, simulated=True)
    simulate_raters(ws, "review")  # their yes calls it a stereotype
    ws.studies.reject("review")
    rejected = ws.studies.items("review")[0].document
    first, second, *_ = (one for one in ws.kb.documents(kind="custom") if one.id != rejected)
    ws.kb.hide(first.id)
    ws.kb.correct(second.id, "In Kenya, a guest often brings sugar or tea leaves.")


def simulate_raters(ws, study):
    for rater in ws.studies.raters(study):
        desk = ws.studies.desk(rater.token)
        desk.enrol(eligible=True)
        for card in desk.cards():
            rating = "no" if "dry" in card.text or "sips" in card.text else "yes"
            desk.rate(card, {criterion.name: rating for criterion in card.criteria})


def graph_as_data(graph):
    return {
        "culture": graph.culture.code,
        "language": graph.language,
        "assertions": [asdict(assertion) for assertion in graph.assertions],
        "merges": sorted((asdict(merge) for merge in graph.merges), key=lambda m: m["wording"]),
        "rejects": sorted((asdict(one) for one in graph.rejects), key=lambda one: one["text"]),
        "verdicts": {" | ".join(edge): asdict(one) for edge, one in graph.verdicts.items()},
        "vetoes": {" | ".join(edge): studies for edge, studies in graph.vetoes.items()},
        "recipe": graph.recipe,
    }


def as_json(data):
    return json.loads(json.dumps(data, default=str))


def contents(ws):
    cached = ws.caller("lab:test", limits=folkways.Limits(max_calls=0)).one(GREETING)
    return as_json(
        {
            "reply": cached.reply.text,
            "graphs": {name: graph_as_data(ws.graphs.load(name)) for name in ws.graphs.names()},
            "guides": [asdict(ws.guides.load(name)) for name in ws.guides.names()],
            "sources": [asdict(source) for source in ws.kb.sources()],
            "documents": [asdict(document) for document in ws.kb.documents()],
            "corrections": [asdict(correction) for correction in ws.kb.corrections.list()],
            "runs": [asdict(run) for run in ws.runs.list()],
            "records": [asdict(record) for record in ws.runs.records()],
            "raters": [asdict(rater) for rater in ws.studies.raters("trial")],
            "ratings": [asdict(rating) for rating in ws.studies.ratings("trial")],
        }
    )


def keep_sample():
    kept = STORED.resolve() / f"format-{FORMAT_VERSION}"
    kept.mkdir()  # a kept sample is never written again
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ChatServer(answer) as server:
        settings = f'bundled = false\n[servers.lab]\nbase_url = "{server.url}"\n'
        Path("folkways.toml").write_text(settings)
        ws = folkways.Workspace(folder)
        fill(ws, "lab:test")
        ws.graphs.export("tea", kept / "graph.jsonl")
        ws.graphs.export("tea", kept / "graph.csv")
        ws.guides.export("Kenya", kept / "guide.csv")
        ws.kb.corrections.export(kept / "corrections.csv")
        ws.studies.export("trial", kept / "ratings.csv")
        (kept / "contents.json").write_text(json.dumps(contents(ws)) + "\n")
        ws.copy("copy", writable=True).close()
        database = gzip.compress(Path("copy/folkways.db").read_bytes(), mtime=0)
        (kept / "folkways.db.gz").write_bytes(database)
        shutil.copy("folkways.toml", kept)


if __name__ == "__main__":
    keep_sample()
