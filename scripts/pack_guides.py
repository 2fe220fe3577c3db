"""Pack a workspace's guides into the files that ship. Usage: pack_guides.py WORKSPACE FOLDER"""

import csv
import hashlib
import json
import sys
from dataclasses import astuple, replace
from pathlib import Path

from folkways import Workspace
from folkways.knowledge.bundle import CONTENTS, LISTS, TERMS
from folkways.knowledge.documents import BUNDLED
from folkways.knowledge.lexicon import shared_terms

COLUMNS = ("situation", "type", "text")


def pack(guides, folder):
    folder.mkdir(parents=True, exist_ok=True)
    contents, documents = {}, []
    for guide in fit_to_ship(guides):
        write_statements(path := folder / f"{guide.culture.code}.tsv", guide.statements)
        contents[path.name] = {
            "source": f"{BUNDLED}:{guide.name}",
            "culture": astuple(guide.culture),
            "size": len(guide.statements),
            "situations": len({one.situation for one in guide.statements}),
            "model": ", ".join(sorted({one.model for one in guide.statements})),
            "checker": ", ".join(sorted({one.checker for one in guide.statements})),
            "digest": hashlib.sha256(path.read_bytes()).hexdigest()[:16],
        }
        documents += map(guide.document, guide.statements)
    terms = sorted(shared_terms(documents).items())
    write_by_line(folder / Path(CONTENTS).name, contents.items())
    write_by_line(folder / TERMS, ((key, [one.culture.code, *one[1:]]) for key, one in terms))


def fit_to_ship(guides):
    """The workspace's own English guides, with what has passed a checker and the screen."""
    for guide in map(guides.load, guides.names()):
        if not guide.is_bundled and guide.language == "en":
            found = guides.objections(guide).items()
            if passed := tuple(one for one, against in found if one.is_checked and not against):
                yield replace(guide, statements=passed)


def write_statements(path, statements):
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, csv.excel_tab, lineterminator="\n")
        table.writerow([*COLUMNS, *LISTS])
        for row in map(vars, statements):
            table.writerow([*map(row.get, COLUMNS), *("|".join(row[name]) for name in LISTS)])


def write_by_line(path, entries):
    """JSON with an entry to a line, so that a change can be read."""
    lines = (json.dumps({key: value}, ensure_ascii=False)[1:-1] for key, value in entries)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", newline="")


if __name__ == "__main__":
    pack(Workspace(sys.argv[1]).guides, Path(sys.argv[2]))
