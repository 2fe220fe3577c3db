"""Pack a workspace's guides into the files that ship. Usage: pack_guides.py WORKSPACE FOLDER"""

import hashlib
import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from folkways import Workspace
from folkways.guides.exchange import write_guides
from folkways.guides.guides import Guides
from folkways.knowledge.bundle import CONTENTS, TERMS
from folkways.knowledge.documents import BUNDLED
from folkways.knowledge.lexicon import shared_terms


def pack(guides: Guides, folder: Path) -> None:
    """Make `folder` the bundle of these guides' English statements that pass checker and screen."""
    packed = []
    for guide in map(guides.load, guides.names()):
        if not guide.is_bundled and guide.language == "en":
            objections = guides.objections(guide)
            passed = tuple(
                one for one in guide.statements if one.is_checked and not objections[one]
            )
            packed += [replace(guide, statements=passed)] if passed else []
    contents = {}
    for guide in packed:
        write_guides([guide], folder / (file := f"{guide.culture.code}.jsonl.gz"), None)
        contents[file] = {
            "name": f"{BUNDLED}:{guide.name}",
            "culture": asdict(guide.culture),
            "statements": len(guide.statements),
            "situations": len({one.situation for one in guide.statements}),
            "models": sorted({one.model for one in guide.statements}),
            "checkers": sorted({one.checker for one in guide.statements}),
            "digest": hashlib.sha256((folder / file).read_bytes()).hexdigest()[:16],
        }
    terms = shared_terms([guide.document(one) for guide in packed for one in guide.statements])
    _write_by_line(folder / Path(CONTENTS).name, contents)
    _write_by_line(folder / TERMS, {key: [t.culture.code, *t[1:]] for key, t in terms.items()})


def _write_by_line(path: Path, table: Mapping[str, object]) -> None:
    """JSON with an entry to a line, so that a change can be read."""
    lines = (json.dumps({key: table[key]}, ensure_ascii=False)[1:-1] for key in sorted(table))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    pack(Workspace(sys.argv[1]).guides, Path(sys.argv[2]))
