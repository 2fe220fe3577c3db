"""The raters' pages. They are plain forms, and a rater's link is all that opens them."""

import logging
import re
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from folkways.errors import InputError, WorkspaceError
from folkways.server.rendering import RATERS, STATIC, render
from folkways.studies.protocol import LONGEST_REASON, usual_words
from folkways.studies.questionnaire import Card, Questionnaire
from folkways.text import direction_of
from folkways.workspace import Workspace

log = logging.getLogger(__name__)


async def _fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_fields)]


def router(ws: Workspace) -> APIRouter:
    """The routes under `/rate`."""
    routes = APIRouter(prefix=RATERS.rstrip("/"))

    @routes.get("/style.css")
    def stylesheet() -> Response:
        """Here, because everything outside this prefix may need the access key."""
        return FileResponse(STATIC / "rating.css", headers={"Cache-Control": "max-age=3600"})

    @routes.get("/{token}")
    def show(token: str, item: str = "") -> Response:
        questionnaire = ws.studies.desk(token)
        if questionnaire is None:
            return _closed()
        if questionnaire.rater.eligible is None:
            return _page(questionnaire, "welcome", form={})
        if not questionnaire.rater.eligible:
            return _page(questionnaire, "end", ending="ineligible")
        _, _, upcoming = questionnaire.progress()
        if card := _reached(questionnaire, item) or _reached(questionnaire, str(upcoming)):
            return _card(questionnaire, card, card.answers, card.reason)
        return _page(questionnaire, "end", ending="finished")

    @routes.post("/{token}")
    def save(token: str, form: Form) -> Response:
        questionnaire = ws.studies.desk(token)
        if questionnaire is None:
            return _closed()
        if questionnaire.rater.eligible is None:
            return _enrol(questionnaire, form)
        # A form names its item, so one that arrives twice cannot land on the next.
        if questionnaire.rater.eligible and (card := _reached(questionnaire, form.get("item", ""))):
            return _rate(questionnaire, card, form)
        return _onward(questionnaire)

    return routes


def _reached(questionnaire: Questionnaire, number: str) -> Card | None:
    """The card of this number, if the rater has come that far."""
    _, total, upcoming = questionnaire.progress()
    if re.fullmatch("[0-9]{1,9}", number) and 1 <= int(number) <= (upcoming or total):
        return questionnaire.card(int(number))
    return None


def _enrol(questionnaire: Questionnaire, form: Mapping[str, str]) -> Response:
    questions = enumerate(questionnaire.protocol.eligibility, 1)
    answers = {form.get(f"eligible-{number}") for number, _ in questions}
    if form.get("consent") != "yes" or not answers <= {"yes", "no"}:
        problem = questionnaire.word("unanswered")
        return _page(questionnaire, "welcome", 422, form=form, problem=problem)
    questionnaire.enrol(eligible="no" not in answers)
    return _onward(questionnaire)


def _rate(questionnaire: Questionnaire, card: Card, form: Mapping[str, str]) -> Response:
    """If the rating is refused or cannot be stored, the page comes back with what was typed."""
    answers = {one.name: form.get(f"answer-{one.name}") for one in card.criteria}
    reason = form.get("reason", "")
    try:
        questionnaire.rate(card, answers, reason)
    except InputError as problem:
        return _card(questionnaire, card, answers, reason, 422, problem=str(problem))
    except WorkspaceError as error:
        log.error("A rating was not stored. %s", error)
        apology = questionnaire.word("not_saved")
        return _card(questionnaire, card, answers, reason, 503, problem=apology)
    return _onward(questionnaire)


def _onward(questionnaire: Questionnaire) -> Response:
    """Addresses are relative, to work behind a proxy that adds a prefix."""
    _, _, upcoming = questionnaire.progress()
    query = f"?item={upcoming}" if upcoming else ""
    return RedirectResponse(questionnaire.rater.token + query, 303)


def _card(
    questionnaire: Questionnaire,
    card: Card,
    answers: Mapping[str, object],
    reason: str,
    status: int = 200,
    *,
    problem: str = "",
) -> Response:
    return _page(
        questionnaire,
        "item",
        status,
        problem=problem,
        card=card,
        answers=answers,
        reason=reason,
        longest_reason=LONGEST_REASON,
    )


def _page(
    questionnaire: Questionnaire, name: str, status: int = 200, *, problem: str = "", **context: Any
) -> Response:
    rated, total, _ = questionnaire.progress()
    protocol = questionnaire.protocol
    return render(
        f"rating/{name}.html",
        status=status,
        title=questionnaire.say(protocol.title),
        language=protocol.language,
        protocol=protocol,
        say=questionnaire.say,
        word=questionnaire.word,
        direction_of=direction_of,
        paragraphs_of=_paragraphs,
        rated=rated,
        total=total,
        problem=problem,
        **context,
    )


def _paragraphs(text: str) -> list[tuple[str, str]]:
    """Each with the whole text's direction, unless all its own letters run the other way."""
    usual = direction_of(text)

    def direction(paragraph: str) -> str:
        found = {direction_of(letter) for letter in set(paragraph) if letter.isalpha()}
        return found.pop() if len(found) == 1 else usual

    return [(own, direction(own)) for own in filter(None, map(str.strip, text.split("\n\n")))]


def _closed() -> Response:
    """The same for a link that never was and one that is revoked."""
    words = usual_words()
    return render(
        "rating/closed.html", status=404, title=words["closed"], text=words["closed_text"]
    )
