"""The grounding paper's query rewriting, done by a chat model."""

from folkways.errors import CallError, InputError
from folkways.grounding import prompts
from folkways.grounding.parts import Query
from folkways.grounding.question import clipped
from folkways.models.chat import Request
from folkways.models.limits import Usage
from folkways.resources import fill

TURNS = 4  # before the last
END_OF_TURN = 600  # characters
LONGEST_REPLY = 400  # characters
CAP = 64  # tokens, for a model that needs one


class ModelRewriter:
    """Has the answering model say in English what to look up. That takes one short call."""

    def rewrite(self, query: Query) -> str:
        if not (caller := query.caller):
            raise InputError("The strategy has a model rewrite the query. Pass caller=.")
        spoken = [turn for turn in query.question.earlier if turn.role in ("user", "assistant")]
        turns = [(turn.role, turn.text[-END_OF_TURN:]) for turn in reversed(spoken[:TURNS])]
        turns.append(("user", clipped(query.question.text)))
        prompt = fill(
            prompts.template("rewrite", "prompt"),
            culture=", ".join(culture.name for culture in query.cultures) or "any culture",
            conversation="\n".join(f'{role}: "{prompts.as_data(text)}"' for role, text in turns),
        )
        request = Request.of(
            prompt, temperature=0, max_tokens=CAP if caller.model.needs_cap else None
        )
        try:
            outcome = caller.one(request)
        except CallError as error:
            query.notes.append(f"The query was not rewritten. {error}")
            return query.text
        query.usage.append(Usage.of(outcome.reply, cached=outcome.cached))
        return " ".join(outcome.value.split())[:LONGEST_REPLY]
