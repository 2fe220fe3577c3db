"""Which items of several runs are the same question."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import combinations

from folkways.errors import InputError
from folkways.evaluation.joining.survey import Survey


def shared_items(surveys: Sequence[Survey]) -> list[dict[str, str]]:
    """For each run, the items that every run has: from its own IDs to those of the first run."""
    keyed = _keyed(surveys)
    shared = [key for key in keyed[0] if all(key in items for items in keyed)]
    if not shared:
        raise InputError(_why_none(surveys))
    return [{items[key]: keyed[0][key] for key in shared} for items in keyed]


def _keyed(surveys: Sequence[Survey]) -> list[dict[Hashable, str]]:
    """Each run's items, under keys that are equal for the same question.

    An ID means something only within its files. There it outlasts a benchmark's settings, which may
    reword or translate the question. Between files it only tells apart a question's repeats.
    """
    same_files = _read_the_same_files(surveys)
    by_id_alone = same_files and _are_reworded(surveys)
    counts = (Counter(survey.questions.values()) for survey in surveys)
    repeated = {question for count in counts for question, times in count.items() if times > 1}

    def key(item: str, question: bytes) -> Hashable:
        if by_id_alone:
            return item
        return (item, question) if same_files or question in repeated else question

    return [{key(*pair): pair[0] for pair in survey.questions.items()} for survey in surveys]


def _read_the_same_files(surveys: Sequence[Survey]) -> bool:
    """One may have read more, such as the translations or the rest of a folder."""
    if len({survey.benchmark["benchmark"] for survey in surveys}) > 1:
        return False
    files = [survey.run.provenance.get("data") for survey in surveys]
    if not all(files):  # Stories make their own prompts. Any other may have read anything.
        return surveys[0].run.task == "judged" and all(own == {} for own in files)
    hashes = [set(own.values()) for own in files if own]
    return all(one <= other or other <= one for one, other in combinations(hashes, 2))


def _are_reworded(surveys: Sequence[Survey]) -> bool:
    first, *others = (survey.benchmark | {"cultures": None} for survey in surveys)
    return any(settings != first for settings in others)


def _why_none(surveys: Sequence[Survey]) -> str:
    runs = [survey.run for survey in surveys]
    listed = ", ".join(f"{run.id} ({run.benchmark})" for run in runs)
    if not _read_the_same_files(surveys):
        cause = "Unless they read the same files, its text, options and answer must be the same."
    elif {"dev", "test"} <= {run.settings.get("split") for run in runs}:
        cause = "No question is in both the dev and the test split."
    else:
        cause = "Give them the same cultures and --seed: a larger sample then holds a smaller one."
    return f"No question is in every one of the runs {listed}. {cause}"
