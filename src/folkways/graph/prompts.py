"""The three things that extraction asks of a model, each with the schema of its reply."""

import json
from collections.abc import Sequence
from typing import Any

from folkways.cultures.languages import language_name
from folkways.graph.amounts import AMOUNTS
from folkways.graph.drafts import DraftReader
from folkways.graph.model import NEXT_RELATIONS, RELATIONS, Edge
from folkways.graph.plan import Plan
from folkways.knowledge.taxonomy import Subtopic
from folkways.models.chat import Request
from folkways.resources import fill, toml_resource

Schema = dict[str, Any]


def _object(**properties: Schema) -> Schema:
    """An object as strict servers want it: every property required, and no other allowed."""
    required = list(properties)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _array(items: Schema, least: int, most: int | None) -> Schema:
    array = {"type": "array", "items": items, "minItems": least}
    return array if most is None else array | {"maxItems": most}


ACTION = {"type": "string"}
NEXT = {"type": "string", "enum": list(NEXT_RELATIONS)}
STEP = _object(relation=NEXT, action=ACTION)
ASSERTION = _object(head=ACTION, relation={"type": "string", "enum": list(RELATIONS)}, tail=ACTION)


class Prompts:
    """In the graph's language where a prompt file exists for it, and else in English."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._amount = plan, AMOUNTS[plan.recipe.amount]
        self._language = language_name(plan.language)
        translated = toml_resource(f"prompts/extraction/{plan.language}.toml")
        self._texts = toml_resource("prompts/extraction/en.toml") | translated
        self._example_language = self._language if "example" in translated else "English"
        self._example = self._texts["example"]

    def reader(self) -> DraftReader:
        """What reads the replies to these prompts."""
        example, amount = self._example, self._amount
        actions = [
            *(assertion[end] for assertion in example["assertions"] for end in ("head", "tail")),
            *(step["action"] for step in example["between"] + example["next"]),
        ]
        return DraftReader(self._plan.language, actions, least=amount.least, most=amount.most)

    def initial(self, subtopic: Subtopic) -> Request:
        count, shown = self._plan.recipe.assertions, self._example["assertions"]
        return self._request(
            self._shown("initial", count=len(shown)),
            {"assertions": shown},
            self._asked("initial" if count else "uncounted_initial", subtopic, count=count),
            _object(assertions=_array(ASSERTION, count or 1, count)),
        )

    def expansion(self, subtopic: Subtopic, edge: Edge) -> Request:
        amount, shown = self._amount, self._example["assertions"][0]
        steps = _array(STEP, amount.least, amount.most)
        wording = self._texts[f"{self._plan.recipe.amount}_steps"]
        schema = _object(between=steps, tail_relation=NEXT, next=steps)
        # The example has steps to give. Beside a wording that allows none, it would mislead.
        shown_wording = wording if amount.least else ""
        return self._request(
            self._shown("expansion", head=shown["head"], tail=shown["tail"], steps=shown_wording),
            {part: self._example[part] for part in schema["required"]},
            self._asked("expansion", subtopic, head=edge.head, tail=edge.tail, steps=wording),
            schema,
        )

    def confirmation(self, pairs: Sequence[tuple[str, str]]) -> Request:
        count = len(pairs)
        listed = "\n".join(f"{n}. {_json(a)} | {_json(b)}" for n, (a, b) in enumerate(pairs, 1))
        template, culture = self._texts["confirmation"], self._plan.culture_name
        return Request.of(
            fill(template, culture=culture, count=count, pairs=listed),
            schema=_object(same=_array({"type": "boolean"}, count, count)),
            temperature=0,
            max_tokens=self._plan.recipe.max_tokens,
        )

    def _shown(self, template: str, **fields: object) -> str:
        setting = {name: self._example[name] for name in ("culture", "subtopic")}
        return fill(self._texts[template], language=self._example_language, **setting, **fields)

    def _asked(self, template: str, subtopic: Subtopic, **fields: object) -> str:
        return fill(
            self._texts[template],
            language=self._language,
            culture=self._plan.culture_name,
            subtopic=subtopic.name_in(self._plan.language),
            **fields,
        )

    def _request(self, shown: str, shown_reply: object, asked: str, schema: Schema) -> Request:
        recipe = self._plan.recipe
        messages = [
            {"role": "system", "content": self._texts["system"].strip()},
            {"role": "user", "content": shown},
            {"role": "assistant", "content": _json(shown_reply)},
            {"role": "user", "content": asked},
        ]
        return Request(
            messages,
            schema,
            temperature=recipe.temperature,
            max_tokens=recipe.max_tokens,
            sample=recipe.sample,
        )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
