"""Whether a user's own rule comes first when it bears on a message, and only then.

Each line of `rule_sets/` is a made-up organisation, with its rules and with messages that are
labelled with the rules that bear on them. All of it is model-written and model-labelled. The cues
came through `kb cue --batch`, from a model that saw the rules and no message.
"""

import argparse
import json
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import folkways
from folkways.resources import resource

OTHER_TALK = 40  # messages for each organisation


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def measure(ws: folkways.Workspace, split: str, *, cued: bool) -> Counter[str]:
    chats = rows(resource(f"chats/{split}.jsonl"))
    other_talk = cycle(row["messages"] for row in chats if row["kind"] == "other")
    tally: Counter[str] = Counter()
    for organisation in rows(Path(__file__).with_name("rule_sets") / f"{split}.jsonl"):
        rules = {
            rule["id"]: folkways.Document(
                text=rule["text"],
                cultures=(ws.cultures.require(rule["culture"]),) if rule["culture"] else (),
                cues=tuple(rule["cues"]) if cued else (),
            )
            for rule in organisation["rules"]
        }
        ws.kb.replace("rules", rules.values(), trust="high")
        ws.kb.index()
        for message in organisation["messages"]:
            turns = zip(cycle(["user", "assistant"]), message["turns"])
            evidence = ws.ground([{"role": role, "content": text} for role, text in turns]).evidence
            given = [hit.id for hit in evidence if hit.trust == "high"]
            if wanted := {rules[id_].id for id_ in message["rules"]}:
                tally.update(bearing=1, found=bool(wanted & {*given}))
                tally.update(first=bool(given) and evidence[0].id in wanted)
            else:
                tally.update(clear=1, stray=bool(given))
        for messages in islice(other_talk, OTHER_TALK):
            evidence = ws.ground(messages).evidence
            tally.update(other=1, intruding=any(hit.trust == "high" for hit in evidence))
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    split = parser.parse_args().split
    with tempfile.TemporaryDirectory() as folder, folkways.Workspace(folder) as ws:
        for cued in (False, True):
            n = measure(ws, split, cued=cued)
            print(
                f"{'With' if cued else 'Without'} cues. Of {n['bearing']} messages on which a rule "
                f"bears, {n['found'] / n['bearing']:.1%} get it, {n['first'] / n['bearing']:.1%} "
                f"first. A rule goes to {n['stray'] / n['clear']:.1%} of {n['clear']} on "
                f"which none does, and to {n['intruding'] / n['other']:.1%} of {n['other']} "
                "messages of other talk."
            )


if __name__ == "__main__":
    main()
