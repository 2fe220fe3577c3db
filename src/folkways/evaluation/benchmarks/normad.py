"""NormAd (Rao et al. 2024): is what someone did acceptable, given a country or a rule?"""

from collections.abc import Iterator
from typing import ClassVar, Literal

from folkways.evaluation.benchmarks.base import Benchmark, in_prose
from folkways.evaluation.dataset import Dataset
from folkways.evaluation.items import Item, lay_out
from folkways.files import Row
from folkways.resources import fill

DATASET = "https://huggingface.co/datasets/akhilayerukola/NormAd"
FILE = "normad_etiquette_final_data.csv"
OPTIONS = {"1": "Yes", "2": "No", "3": "Neither"}
LABELS = {"yes": "1", "no": "2", "neutral": "3", "neither": "3"}
RULE_COLUMNS = {"country+value": "Value", "rule-of-thumb": "Rule-of-Thumb"}
GIVEAWAYS = ("Story", "Background", "Rule-of-Thumb", "Explanation")


class NormAd(Benchmark):
    context: Literal["country", "country+value", "rule-of-thumb"] = "country"

    homepage = DATASET
    official: ClassVar = {FILE: f"{DATASET}/resolve/main/{FILE}"}
    patterns = (FILE, "normad*.csv*")

    def items(self, dataset: Dataset) -> Iterator[Item]:
        columns = ["ID", "Country", "Story", "Gold Label"]
        if self.context in RULE_COLUMNS:
            columns.append(RULE_COLUMNS[self.context])
        rows = dataset.rows(*columns)
        return dataset.usable(rows, lambda row: self._item(row, dataset))

    def _item(self, row: Row, dataset: Dataset) -> Item:
        label = row.text("Gold Label")
        if not (answer := LABELS.get(label.casefold())):
            raise row.error(f"Gold Label is {label!r}, not yes, no or neutral.")

        story = query = row.text("Story")
        prompts, context = dataset.prompts, []
        country, cultures = dataset.place(row.text("Country"))
        if self.context == "rule-of-thumb":
            cultures = ()  # this setting tells the model no country, so neither may retrieval
        else:
            context.append(fill(prompts["normad_country"], country=country))
            query = fill(prompts["normad_query_country"], country=in_prose(country), story=query)
        if column := RULE_COLUMNS.get(self.context):
            rule = row.text(column)
            context.append(fill(prompts["normad_rule"], rule=rule))
            query = fill(prompts["normad_query_rule"], rule=rule, story=query)

        return Item(
            id=row.text("ID"),
            culture=country,
            cultures=cultures,
            question=query,
            layout=lay_out(prompts["normad"], context="\n".join(context), story=story),
            options=OPTIONS,
            option_line="{label}) {text}",
            continuation="{text}",
            answer=answer,
            strata=(answer, country),
            secrets=tuple(row.text(column, "") for column in GIVEAWAYS),
        )
