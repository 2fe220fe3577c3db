"""A scripted stand-in for a large model, for a loopback server to write and check guides with."""

import random
import re

from loopback import prompt_of
from writer import PEOPLE, PLACES, THINGS, VERBS

JOBS = {"You write a guide": "write", "You check statements": "check", "You write cues": "cue"}


def job_of(body):
    rules = str(body["messages"][0]["content"])
    return next((job for opening, job in JOBS.items() if rules.startswith(opening)), None)


def labels_of(body):
    """The texts that a request lists, by their labels."""
    return dict(re.findall(r"^([a-z]\d{3}) (.*)$", prompt_of(body), re.MULTILINE))


def reply(body):
    """It depends on the request alone. A checker doubts what is said of a region."""
    if job_of(body) == "write":
        return "\n".join(_statements(body))
    texts = labels_of(body).items()
    if job_of(body) == "cue":
        return "\n".join(f"{label}|Why {text[-20:]}?|I will go ahead" for label, text in texts)
    return "\n".join(
        f"{label} {'doubtful: not only there' if 'north' in text else 'sound'}"
        for label, text in texts
    )


def _statements(body):
    prompt = prompt_of(body)
    draw = random.Random(body["model"] + prompt)
    count = int(re.search(r"Write (\d+) statements", prompt)[1])
    for heading, situation in re.findall(r"^(# \d+ (.*?))(?: \(.*)?$", prompt, re.MULTILINE):
        yield heading
        for number in range(count):
            person, verb, thing, place = map(draw.choice, (PEOPLE, VERBS, THINGS, PLACES))
            kind, where = ("v", " in the north") if number == 2 else ("n", "")
            text = f"for {situation}, the {person} {verb} {thing} at the {place}{where}."
            yield f"{kind}|{text}|What is done with {thing}?|I am going to the {place}|{thing}"
