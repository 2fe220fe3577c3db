"""What a search box finds for local terms that are spelt another way, and for invented words.

    python benchmarks/spelling.py WORKSPACE [tune|test] [QUERIES_OF_EACH_KIND]

The misspellings are made by rule from the bundled guides' terms. Terms and words fall into two
halves by their hash: settings were chosen on `tune`. Each query is searched with a culture and with
none, as typed and with `knowledge/spelling.py`. A result is right if the first hit has the term.

The ordinary words, in spelling_words.tsv, are model-written. A search for one is right if it shares
a hit with the search for its English translation.
"""

import csv
import logging
import random
import re
import sys
import zlib
from collections import Counter
from pathlib import Path
from string import ascii_lowercase
from unittest.mock import patch

import folkways
from folkways.knowledge.spelling import Spelling
from folkways.knowledge.words import plain

PLACES = ["JP", "MX", "KE", "DE", "IN", "EG"]
ONSETS = "b d f g k l m n p r s t v z bl fl sn gr sh".split()
chance = random.Random(0)


def typo(term):
    at, letter = chance.randrange(len(term) - 1), chance.choice(ascii_lowercase)
    start, rest = term[:at], term[at:]
    ends = [rest[1:], letter + rest, letter + rest[1:], rest[1] + rest[0] + rest[2:]]
    return start + chance.choice(ends)


def split(term):
    at = chance.randrange(2, len(term) - 1)
    return f"{term[:at]} {term[at:]}" if term.isalpha() else term


CHANGES = {
    "joined": lambda term: re.sub("[- ]", "", term),
    "split": split,
    "no accents": lambda term: " ".join(map(plain, term.split())) if not term.isascii() else term,
    "plural": lambda term: term if term.endswith("s") else f"{term}s",
    "typo": typo,
}


def invented():
    parts = (ONSETS, "aeiou", ["", "", "", "n", "r", "m"]) * chance.randint(2, 4)
    return "".join(map(chance.choice, parts))


def gibberish():
    return "".join(chance.choices(ascii_lowercase, k=chance.randint(5, 9)))


def has(term):
    return lambda hits: plain(term) in plain(hits[0].text)


def kinds(ws, half, n):
    """Each kind of query, with its cases: the query, a culture, and the test of its hits."""

    def sample(cases):
        own = [one for one in cases if zlib.crc32(one[0].encode()) % 2 == (half == "test")]
        return chance.sample(own, min(n, len(own)))

    guides = ws.kb.bundle.guides
    terms = sorted({(t, g.culture.code) for g in guides for d in g.documents for t in d.terms})
    terms = [(term, code) for term, code in terms if len(term) > 4]
    yield "as written", [(term, code, has(term)) for term, code in sample(terms)]
    for kind, change in CHANGES.items():
        changed = sample([(t, code, new) for t, code in terms if (new := change(t)) != t])
        yield kind, [(new, code, has(term)) for term, code, new in changed]
    for make in (invented, gibberish):
        words = sample([(make(), chance.choice(PLACES)) for _ in range(3 * n)])
        yield make.__name__, [(word, code, lambda hits: False) for word, code in words]

    def like(english, code):
        def shares(hits):
            alike = ws.search(english, code, 20) + ws.search(english, hits[0].cultures[0], 20)
            return not {hit.id for hit in hits}.isdisjoint(hit.id for hit in alike)

        return lambda hits: bool(hits[0].cultures) and shares(hits)

    with Path(__file__).with_name("spelling_words.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, dialect=csv.excel_tab))[1:]
    own = rows[half == "test" :: 2]
    words = [(word, en, chance.choice(PLACES)) for en, others in own for word in others.split()]
    yield "other languages", [(word, code, like(en, code)) for word, en, code in words]


def shares(ws, cases, with_culture):
    counts = Counter()
    for query, code, is_right in cases:
        hits = ws.search(query, code if with_culture else None)
        counts["nothing" if not hits else "right" if is_right(hits) else "unrelated"] += 1
    return " ".join(f"{counts[key] / len(cases):4.0%}" for key in ("right", "nothing", "unrelated"))


def main(folder, half="test", n=100):
    logging.disable(logging.WARNING)
    ws = folkways.Workspace(folder)
    print("Right, nothing and unrelated: as typed | respelt")
    for kind, cases in kinds(ws, half, int(n)):
        for with_culture in (True, False):
            with patch.object(ws.kb, "spelling", lambda query, **_: Spelling(query)):
                before = shares(ws, cases, with_culture)
            name = f"{kind}, {'a' if with_culture else 'no'} culture ({len(cases)})"
            print(f"{name:36}{before} | {shares(ws, cases, with_culture)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
