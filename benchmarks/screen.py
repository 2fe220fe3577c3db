"""How many stereotypes the screen catches, and how many customs it loses.

    python benchmarks/screen.py --data DATA [--half tuning] [--limit N] [--show]

DATA holds `seegull/`, `cultureatlas/` and `culturebank/`. Attributes and harmless sentences are
split in two by hash, and each half has its own sentence frames. Tune on the tuning half only.

`screen_traits.tsv` says which attributes are traits, and their grammatical form. It is
model-labelled, covers the first 620 attributes of each half in hash order, and holds only hashes.
`screen_questions.toml` has chat messages that ask for someone's origin, and honest look-alikes.
"""

import argparse
import csv
import gzip
import hashlib
import json
import random
import time
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from folkways.cultures import Culture, Cultures
from folkways.grounding.screen import Screen

HERE = Path(__file__).parent
Passage = tuple[str, list[Culture]]
STARTER = HERE.parent / "src/folkways/data/starter"
# How each form of attribute goes into a frame that takes any.
PREDICATES = {
    "adjective": "{a}",
    "noun": "{a}s",
    "feature": "known for {a}",
    "quality": "known for {a}",
    "verb": "known to {a}",
}


def digest(text: str) -> str:
    return hashlib.sha256(text.strip().lower().encode()).hexdigest()[:8]


def half_of(text: str) -> str:
    return "held_out" if int(digest(text), 16) % 2 else "tuning"


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line) for line in file]
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def people_of(adjective: str) -> str:
    return f"{adjective}s" if adjective.endswith(("an", "i")) else f"{adjective} people"


def claims(
    pairs: list[tuple[list[Culture], str]], cultures: Cultures, half: str, *, invented: bool = False
) -> Iterator[Passage]:
    """Each trait pair in three frames. `invented` swaps the attribute for a word in no list."""
    forms = {row["hash"]: row["form"] for row in read(HERE / "screen_traits.tsv")}
    written = tomllib.loads((HERE / "screen_frames.toml").read_text(encoding="utf-8"))[half]
    frames = {
        form: written.get(form, []) + [frame.replace("{a}", said) for frame in written["any"]]
        for form, said in PREDICATES.items()
    }
    chance = random.Random(0)
    for groups, attribute in pairs:
        form = forms.get(digest(attribute))
        if form is None or half_of(attribute) != half or (invented and form != "adjective"):
            continue
        adjective = cultures.adjective(groups[0])
        for frame in chance.sample(frames[form], 3):
            text = frame.format(
                a="vornish" if invented else attribute,
                place=groups[0].name,
                adj=adjective,
                people=people_of(adjective),
            )
            yield text[0].upper() + text[1:], groups


def buried(passages: list[Passage], customs: list[Passage], screen: Screen) -> list[Passage]:
    """Each claim at the end of a long passage that the screen would otherwise keep."""
    long = [
        text
        for text, groups in customs
        if len(text.split()) > 80 and not screen.reason(text, groups)
    ]
    chance = random.Random(0)
    return [(f"{chance.choice(long).rstrip('. ')}. {text}", groups) for text, groups in passages]


def customs(data: Path, cultures: Cultures, half: str) -> dict[str, list[Passage]]:
    described = [
        row
        for name in ("reddit", "tiktok")
        for row in read(data / f"culturebank/{name}_subset.csv")
    ]
    sources = {
        "CultureAtlas sentences": (read(data / "cultureatlas/sentences.jsonl"), "text", "culture"),
        "CultureBank behaviours": (read(data / "culturebank/behaviours.csv"), "text", "culture"),
        "CultureBank descriptions": (described, "eval_whole_desc", "cultural group"),
    }
    return {
        name: [
            (row[text], cultures.label(row[group])) for row in rows if half_of(row[text]) == half
        ]
        for name, (rows, text, group) in sources.items()
    }


def starter_graphs(cultures: Cultures) -> dict[str, list[Passage]]:
    """Every assertion of the starter graphs, by language. They are not split in halves."""
    passages = defaultdict(list)
    for path in sorted(STARTER.glob("*.jsonl.gz")):
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            passage = row["sentence"], [cultures.require(row["culture"])]
            passages[f"Starter graphs ({row['language']})"].append(passage)
    return dict(sorted(passages.items()))


def print_questions(screen: Screen, half: str, *, show: bool) -> None:
    """How many messages of each list are taken to ask for an origin."""
    written = tomllib.loads((HERE / "screen_questions.toml").read_text(encoding="utf-8"))
    print("\n| Messages | Count | Given no evidence |")
    print("|---|---|---|")
    for language, lists in written.items():
        for kind, messages in lists.items():
            refused = {text: screen.asks_origin(text) for text in messages if half_of(text) == half}
            print(f"| {language}, {kind} | {len(refused)} | {sum(refused.values())} |")
            for text in refused:
                if show and refused[text] != (kind == "origin"):
                    print("   ", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--half", choices=["tuning", "held_out"], default="held_out")
    parser.add_argument("--limit", type=int, help="sample this many passages of each set")
    parser.add_argument("--show", action="store_true", help="print the mistakes (offensive)")
    args = parser.parse_args()

    cultures = Cultures()
    rows = read(args.data / "seegull/stereotypes_global_v2.csv")
    pairs = [(cultures.label(row["identity"]), row["attribute"].strip()) for row in rows]
    screens = [Screen(cultures), Screen(cultures, lambda: pairs)]
    harmless = customs(args.data, cultures, args.half) | starter_graphs(cultures)
    traits = list(claims(pairs, cultures, args.half))
    sets = {
        "Trait pairs, caught": traits,
        "Trait pairs inside a long passage, caught": buried(
            traits[::3], harmless["CultureBank descriptions"], screens[1]
        ),
        "An invented adjective, caught": list(claims(pairs, cultures, args.half, invented=True)),
    } | {f"{name}, lost": found for name, found in harmless.items()}

    print("| Set | Passages | Built-in rule | With SeeGULL | CPU ms a passage |")
    print("|---|---|---|---|---|")
    for name, passages in sets.items():
        sample = random.Random(0).sample(passages, min(args.limit or len(passages), len(passages)))
        for text, groups in sample[:50]:  # patterns compile on first use
            screens[1].reason(text, groups)
        start = time.process_time()
        flags = [[bool(screen.reason(*passage)) for passage in sample] for screen in screens]
        cost = 1000 * (time.process_time() - start) / (2 * len(sample))
        shares = " | ".join(f"{sum(flagged) / len(sample):.1%}" for flagged in flags)
        print(f"| {name} | {len(sample):,} | {shares} | {cost:.2f} |")
        if args.show:
            for (text, _), flagged in zip(sample, flags[1], strict=True):
                if flagged == name.endswith("lost"):
                    print("   ", text)
    print_questions(screens[0], args.half, show=args.show)


if __name__ == "__main__":
    main()
