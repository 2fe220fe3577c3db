"""A scripted stand-in for a large model, for a loopback server to answer extraction with."""

import json
import random
import re

from loopback import prompt_of

PEOPLE = "guest host aunt neighbour bride child cook elder pupil".split()
VERBS = "brings washes folds buys blesses hides carries paints counts shares mends lights".split()
THINGS = "rice lanterns drums coins scarves dates incense sandals kites letters plums mats".split()
PLACES = "market river temple gate kitchen school harbour orchard station well bridge".split()


def kind_of(body):
    """Which of extraction's three requests this is."""
    (first, *_) = body["response_format"]["json_schema"]["schema"]["properties"]
    return {"assertions": "initial", "between": "expansion", "same": "confirmation"}[first]


def field_of(body, name):
    return re.search(rf"^{name}: (.*)$", prompt_of(body), re.MULTILINE)[1]


def pairs_of(body):
    lines = re.findall(r'^\d+\. (".*") \| (".*")$', prompt_of(body), re.MULTILINE)
    return [(json.loads(a), json.loads(b)) for a, b in lines]


def assertions(*triples):
    return {
        "assertions": [dict(zip(("head", "relation", "tail"), t, strict=True)) for t in triples]
    }


def expansion(between=(), forward=(), tail_relation="xNext"):
    def steps(actions):
        return [{"relation": "oNext", "action": action} for action in actions]

    return {"between": steps(between), "tail_relation": tail_relation, "next": steps(forward)}


def write(body):
    """Invents a reply that depends on what is asked about, and not on the instruction after it."""
    draw = random.Random(prompt_of(body).rpartition("\n")[0] or prompt_of(body))

    def action():
        person, verb, thing, place = map(draw.choice, (PEOPLE, VERBS, THINGS, PLACES))
        return f"the {person} {verb} {thing} at the {place}"

    if kind_of(body) == "confirmation":
        return {"same": [a.split()[:4] == b.split()[:4] for a, b in pairs_of(body)]}
    if kind_of(body) == "expansion":
        return expansion([action(), action()], [action(), action()])
    return assertions(*((action(), r, action()) for r in ("xNext", "oNext", "xNeed")))
