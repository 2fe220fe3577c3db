"""The wording of prompts: evidence fenced as data, and the request for a story."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import language_name
from folkways.errors import InputError
from folkways.grounding.question import Question
from folkways.knowledge.documents import Document
from folkways.knowledge.taxonomy import Subtopic
from folkways.resources import fill, toml_resource

# What makes a fence, a citation mark or a chat template's own token, and the look-alikes of those.
DEFUSED = str.maketrans('"“”＂`<>＜＞[]［］【】', "'''''‹›‹›()()()")
FIELD = re.compile(r"\{\w+\}")
# Controls, direction overrides and the invisible tag characters. Joiners stay: Persian needs them.
HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)


def as_data(text: str) -> str:
    """Retrieved text on one line, with nothing left in it that could close a fence."""
    return HIDDEN.sub("", " ".join(text.split())).translate(DEFUSED)


def template(table: str, key: str) -> str:
    try:
        return str(toml_resource("prompts/grounding.toml")[table][key])
    except (KeyError, TypeError):
        raise InputError(f"Add `{key}` to [{table}] in your prompts/grounding.toml.") from None


def story_wording(language: str | None) -> Mapping[str, Any]:
    tables = toml_resource("prompts/story.toml")
    return dict(tables.get(language or "en", tables["other"]))


def reasoning(prompt: str, *, story: bool) -> str:
    return fill(template("cot", "story" if story else "prompt"), prompt=prompt)


def listing(evidence: Sequence[Document], layout: str, *, cited: bool, first: int = 1) -> str:
    item = template(layout, "cited_item" if cited else "item")
    return "\n".join(
        fill(item, number=number, text=_quoted(document))
        for number, document in enumerate(evidence, first)
    )


def _quoted(document: Document) -> str:
    text = as_data(document.text)
    return (
        text if document.trust == "normal" else fill(template("trust", document.trust), text=text)
    )


def grounded(question: Question, evidence: Sequence[Document], *, layout: str, culture: str) -> str:
    """The question's prompt with the evidence laid out in it."""
    native = story_wording(question.language).get("grounded") if question.story else None
    prompt = question.ungrounded
    slot = len(prompt) if question.slot is None else question.slot
    return fill(
        native or template(layout, question.form),
        prompt=prompt,
        before=prompt[:slot].rstrip(),
        after=prompt[slot:].lstrip(),
        evidence=listing(
            evidence, layout, cited=question.form == "open", first=question.first_number
        ),
        culture=culture or template("wording", "no_culture"),
    )


def without_evidence(text: str) -> str:
    """What the user wrote, if the text is a prompt that `auto` has grounded. Else the text."""
    layouts = toml_resource("prompts/grounding.toml")["auto"]
    for form in ("open", "choice", "task"):
        layout = str(layouts.get(form, "")).strip()
        opening = layout.partition("{")[0]
        if opening and text.startswith(opening) and layout.endswith("{prompt}"):
            rest = text
            for wording in filter(None, FIELD.split(layout)[1:]):
                rest = rest.partition(wording)[2]
            return rest or text
    return text


def story_question(
    subtopic: Subtopic, culture: Culture, language: str, cultures: Cultures
) -> Question:
    """As in the graph paper, section 4.3."""
    wording = story_wording(language)
    names = {
        "subtopic": subtopic.name_in(language),
        "culture": cultures.name_in(culture, language),
        "language": language_name(language),
    }
    return Question(
        fill(wording["query"], **names),
        cultures=(culture,),
        prompt=fill(wording["request"], **names),
        language=language,
        story=True,
    )
