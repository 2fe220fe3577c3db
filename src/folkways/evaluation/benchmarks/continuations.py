"""IndoCulture (Koto et al. 2024) and ArabCulture (Sadallah et al. 2025): what comes next?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar, Literal

from folkways.cultures.languages import language_name
from folkways.evaluation.benchmarks.base import Benchmark, Count
from folkways.evaluation.benchmarks.choices import read_answer, read_options
from folkways.evaluation.dataset import Dataset
from folkways.evaluation.items import Item, lay_out
from folkways.evaluation.scorers import AnswerScorer, Scorer
from folkways.evaluation.similarity import CompletionScorer
from folkways.files import Row
from folkways.resources import fill

INDOCULTURE = "https://huggingface.co/datasets/indolem/IndoCulture"
ARABCULTURE = "https://huggingface.co/datasets/MBZUAI/ArabCulture"
ARAB_COUNTRIES = (
    *("Algeria", "Egypt", "Jordan", "KSA", "Lebanon", "Libya", "Morocco", "Palestine", "Sudan"),
    *("Syria", "Tunisia", "UAE", "Yemen"),
)


class Continuations(Benchmark):
    """A statement in the native language, and three ways to go on from it."""

    prompt: Literal["english", "native"] = "english"
    task: Literal["choice", "completion"] = "choice"
    score: Literal["letter", "text"] = "letter"
    """`text` hides the options, and takes the one that the model is likeliest to write."""
    similarity: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The embedder that compares a completion with the right option."""
    bertscore: str = "google-bert/bert-base-multilingual-cased"
    """BERTScore's encoder, or `none`."""
    layer: Count = 9
    """The encoder's layer. BERTScore's authors chose the ninth for this one."""

    native: ClassVar[str]

    @property
    def scorer(self) -> Scorer:  # type: ignore[override]
        if self.task == "choice":
            return AnswerScorer()
        encoder = None if self.bertscore == "none" else self.bertscore
        return CompletionScorer(embedder=self.similarity, encoder=encoder, layer=self.layer)

    @property
    def language(self) -> str:
        return self.native if self.prompt == "native" else "en"

    def _item(
        self,
        dataset: Dataset,
        *,
        name: str,
        label: str,
        place: str,
        statement: str,
        options: Mapping[str, str],
        answer: str,
    ) -> Item:
        listed = self.task == "choice" and self.score == "letter"
        template = dataset.prompts[f"{'choice' if listed else 'completion'}_{self.language}"]
        setting = place and fill(dataset.prompts[f"place_{self.language}"], place=place) + "\n"
        culture, cultures = dataset.place(label)
        item = Item(
            id=name,
            culture=culture,
            cultures=cultures,
            question=statement,
            layout=lay_out(
                template, setting=setting, statement=statement, language=language_name(self.native)
            ),
            language=self.language,
            continuation="{label}" if listed else "{text}",
            strata=(culture, answer),
            secrets=(statement, options[answer]),
        )
        if self.task == "completion":
            return replace(item, references=(options[answer],))
        return replace(item, options=options, answer=answer)


class IndoCulture(Continuations):
    native = "id"
    homepage = INDOCULTURE
    official: ClassVar = {"test.csv": f"{INDOCULTURE}/resolve/main/test.csv"}
    patterns = ("indoculture*.csv", "test.csv")

    def items(self, dataset: Dataset) -> Iterator[Item]:
        rows = dataset.rows("id", "province", "context", "options", "answer")
        return dataset.usable(rows, lambda row: self._from_row(row, dataset))

    def _from_row(self, row: Row, dataset: Dataset) -> Item:
        options, province = read_options(row, "options"), row.text("province")
        place = province if self.prompt == "native" else dataset.place(province)[0]
        return self._item(
            dataset,
            name=row.text("id"),
            label=province,
            place=f"{place}, Indonesia",
            statement=row.text("context"),
            options=options,
            answer=read_answer(row, row.text("answer"), options),
        )


class ArabCulture(Continuations):
    location: Literal["country", "region", "none"] = "country"
    """How much the prompt says about where the statement is set."""

    native = "ar"
    homepage = ARABCULTURE
    official: ClassVar = {
        f"{country}.parquet": f"{ARABCULTURE}/resolve/main/{country}/test-00000-of-00001.parquet"
        for country in ARAB_COUNTRIES
    }
    patterns = ("test-*.parquet", "*.parquet")

    def items(self, dataset: Dataset) -> Iterator[Item]:
        columns = ["worker_id", "sample_id", "first_statement", "options", "answer_key", "country"]
        if self.location == "region":
            columns.append("region")
        rows = dataset.rows(*columns)
        return dataset.usable(rows, lambda row: self._from_row(row, dataset))

    def _from_row(self, row: Row, dataset: Dataset) -> Item | None:
        # A sample's number repeats across workers.
        name = "/".join(row.text(column) for column in ("country", "worker_id", "sample_id"))
        if row.text("should_discard", "").casefold() in ("yes", "true"):
            dataset.remarks.add("Rows left out because ArabCulture marks them should_discard", name)
            return None
        script = "arabic" if self.prompt == "native" else "english"
        try:
            listed = row.nested("options")
            pairs = zip(listed[f"{script}_keys"], listed["text"], strict=True)
            options = {label.strip(): " ".join(text.split()) for label, text in pairs}
            answer = row.nested("answer_key")[f"{script}_answer_key"].strip()
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise row.error("options or answer_key is not in ArabCulture's form.") from error
        item = self._item(
            dataset,
            name=name,
            label=row.text("country"),
            place=self._place(row, dataset),
            statement=row.text("first_statement"),
            options=options,
            answer=read_answer(row, answer, options),
        )
        # Retrieval is told the country only if the model is.
        return item if self.location == "country" else replace(item, cultures=())

    def _place(self, row: Row, dataset: Dataset) -> str:
        if self.location != "country":
            return row.text("region") if self.location == "region" else ""
        name, cultures = dataset.place(row.text("country"))
        return dataset.cultures.name_in(cultures[0], self.language) if cultures else name
