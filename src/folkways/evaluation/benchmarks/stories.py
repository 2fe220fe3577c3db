"""Open-ended writing, which has no file and no right answer: a judge or people rate it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark, Count, in_prose, named_cultures
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import Item, draw, lay_out
from folkways.evaluation.scorers import JudgeScorer
from folkways.grounding.prompts import story_question
from folkways.knowledge.taxonomy import Taxonomy
from folkways.resources import fill

DEFAULT_CULTURES = {"subtopics": ("CN", "ID", "EG"), "open-ended": ("paper",)}
DEFAULT_SAMPLES = {"subtopics": 1, "open-ended": 3}


class Stories(Benchmark):
    prompts: Literal["subtopics", "open-ended"] = "subtopics"
    """The graph paper's (section 4.3), or the grounding paper's ten requests (Table 6)."""
    language: Literal["english", "native"] = "english"
    subtopics: Count = 25
    taxonomy: str = "paper"
    samples: Count | None = None
    """Stories for each prompt."""

    scorer = JudgeScorer(("cultural_relevance", "fluency", "coherence"), "scale")
    temperature = 0.5

    def model_post_init(self, context: object, /) -> None:
        if self.prompts == "open-ended" and self.language == "native":
            raise InputError("The open-ended prompts are in English only. Remove language=native.")

    def locate(self, data: Path | None) -> Files:
        if data and not data.is_dir():
            raise InputError("stories makes its own prompts. Remove --data.")
        return {}

    def items(self, dataset: Dataset) -> Iterator[Item]:
        make = self._on_subtopics if self.prompts == "subtopics" else _open_ended
        by_default = named_cultures(DEFAULT_CULTURES[self.prompts], dataset.cultures)
        for culture in dataset.wanted or by_default:
            for item in make(culture, dataset):
                for sample in range(self.samples or DEFAULT_SAMPLES[self.prompts]):
                    yield replace(item, id=f"{item.id}/{sample + 1}", sample=sample)

    def _on_subtopics(self, culture: Culture, dataset: Dataset) -> Iterator[Item]:
        language = dataset.cultures.language(culture) if self.language == "native" else "en"
        subtopics = Taxonomy.load(self.taxonomy).subtopics
        drawn = sorted(subtopics, key=lambda subtopic: draw(dataset.seed, subtopic.name))
        for subtopic in drawn[: self.subtopics]:
            asked = story_question(subtopic, culture, language, dataset.cultures)
            yield _item(culture, subtopic.name, asked.text, asked.ungrounded, language)


def _open_ended(culture: Culture, dataset: Dataset) -> Iterator[Item]:
    for name, template in dataset.prompts["open_ended_requests"].items():
        request = fill(template, country=in_prose(culture.name))
        layout = lay_out(dataset.prompts["open_ended"], request=request)
        yield _item(culture, name, request, layout, "en")


def _item(culture: Culture, theme: str, question: str, layout: str, language: str) -> Item:
    name = f"{culture.code}/{theme}"
    return Item(
        id=name,
        culture=culture.name,
        cultures=(culture,),
        question=question,
        layout=layout,
        language=language,
        story=True,
        secrets=(),
    )
