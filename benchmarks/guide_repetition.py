"""How much the bundled guides repeat one another, with names and local terms removed.

Two statements are near-copies if 70% of the distinct words in either are in both. Neighbours do
share customs, so some are to be expected. A guide that was copied or templated would have many.
"""

import re
import statistics
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

import folkways
from folkways.knowledge.words import keywords

ALIKE = 0.7
SHOWN = 8


def plain_words(document, cultures):
    text = cultures.strip(document.text)
    for term in document.terms:
        text = text.replace(term, " ")
    return set(keywords(re.sub(r"(?<=. )[A-Z]\w+", " ", text)))


def near_copies(bags):
    """Each pair of statements that are near-copies, in both orders, itself included."""
    numbers = {}
    cells = [(n, numbers.setdefault(w, len(numbers))) for n, bag in enumerate(bags) for w in bag]
    words = sparse.csr_array((np.ones(len(cells), np.int16), tuple(np.array(cells).T)))
    sizes, columns = words.sum(axis=1), words.T.tocsr()
    for at in range(0, len(bags), 1000):
        shared = (words[at : at + 1000] @ columns).tocoo()
        rows = shared.row + at
        alike = shared.data >= ALIKE * (sizes[rows] + sizes[shared.col] - shared.data)
        yield from zip(rows[alike].tolist(), shared.col[alike].tolist(), strict=True)


def main():
    with TemporaryDirectory() as folder, folkways.Workspace(folder) as ws:
        documents = list(ws.kb.documents(source="bundled"))
        bags = [plain_words(document, ws.cultures) for document in documents]
    homes = [document.cultures[0].name for document in documents]
    copied = {home: {} for home in homes}  # by guide and other guide, the statements that it has
    for one, other in near_copies(bags):
        if homes[one] != homes[other]:
            copied[homes[one]].setdefault(homes[other], set()).add(one)
    rows = []
    for home, others in copied.items():
        size, closest = homes.count(home), max(others, key=lambda o: len(others[o]), default="")
        anywhere = len(set().union(*others.values()))
        rows.append((len(others.get(closest, ())) / size, anywhere / size, home, closest))
    closest, anywhere = (statistics.median(row[n] for row in rows) for n in (0, 1))
    print(f"{len(rows)} guides, {len(documents):,} statements. Share that have a near-copy:")
    print(f"median guide: {closest:.1%} in its closest guide, {anywhere:.1%} in any")
    for closest, anywhere, home, other in sorted(rows, reverse=True)[:SHOWN]:
        print(f"{home}: {closest:.1%} in {other}, {anywhere:.1%} in any")


if __name__ == "__main__":
    main()
