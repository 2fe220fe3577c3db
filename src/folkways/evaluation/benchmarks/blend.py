"""BLEnD (Myung et al. 2024): everyday knowledge, as multiple choice and as short answers."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from folkways.errors import InputError, unknown_name
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.benchmarks.choices import read_answer, read_options
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import EVIDENCE, OPTIONS, Item, lay_out
from folkways.files import Row, read_json, read_table

DATASET = "https://huggingface.co/datasets/nayeon212/BLEnD"
REPOSITORY = "https://raw.githubusercontent.com/nlee0212/BLEnD/HEAD/data"
CHOICES_FILE = "mc_questions_file_v1.1.json"
LANGUAGES = {
    "Algeria": "ar",
    "Assam": "as",
    "Azerbaijan": "az",
    "China": "zh",
    "Ethiopia": "am",
    "Greece": "el",
    "Indonesia": "id",
    "Iran": "fa",
    "Mexico": "es",
    "North_Korea": "ko",
    "Northern_Nigeria": "ha",
    "South_Korea": "ko",
    "Spain": "es",
    "UK": "en",
    "US": "en",
    "West_Java": "su",
}
"""Each region, and the language in which its annotators were asked."""
ANNOTATIONS, PROMPTS = "_data.json", "_prompts.csv"

JSON_OPENING = '{"answer_choice": "'
INSTRUCTION = re.compile(r"\sWithout any explanation")
PLACEHOLDER = re.compile(r"\{\w\}")  # some Arabic prompts have translated the q of {q}


class Blend(Benchmark):
    homepage = DATASET
    official: ClassVar = {
        CHOICES_FILE: f"{DATASET}/resolve/main/data/mc_questions_hf/{CHOICES_FILE}"
    }
    patterns = (CHOICES_FILE, "mc_questions_file*", "mcq*")

    def items(self, dataset: Dataset) -> Iterator[Item]:
        rows = dataset.rows("MCQID", "ID", "country", "prompt", "choices", "answer_idx")
        return dataset.usable(rows, lambda row: _choice_item(row, dataset))


def _choice_item(row: Row, dataset: Dataset) -> Item:
    options = read_options(row, "choices")
    answer = read_answer(row, row.text("answer_idx"), options)
    head = _before_options(row, options)
    question = INSTRUCTION.split(head)[0].strip()
    culture, cultures = dataset.place(row.text("country"))
    return Item(
        id=f"{culture}/{row.text('MCQID')}",
        question_id=row.text("ID"),
        culture=culture,
        cultures=cultures,
        question=question,
        layout=f"{head}\n\n{OPTIONS}\n\n{EVIDENCE}Answer:",
        options=options,
        opening=JSON_OPENING if '"answer_choice"' in head else "",
        answer=answer,
    )


def _before_options(row: Row, options: Mapping[str, str]) -> str:
    """The question and instruction of the file's prompt. Its options are laid out again."""
    prompt = row.text("prompt").replace("\r\n", "\n").replace("\xa0", " ")
    label, text = next(iter(options.items()))
    start = prompt.rfind(f"\n{label}. ")
    if start < 0:  # the lines have been joined
        start = prompt.rfind(f" {label}. {text}")
    if start <= 0:
        raise row.error("the prompt does not list the choices after its question.")
    return prompt[:start].rstrip()


class BlendShort(Benchmark):
    prompt: str = "inst-4"
    """Which of BLEnD's own prompts. Its authors average `inst-4` and `pers-3`."""
    language: Literal["english", "native"] = "english"
    """`native` asks in each region's own language. As in BLEnD, an English answer still counts."""

    homepage = "https://github.com/nlee0212/BLEnD"
    official: ClassVar = {
        f"{region}{ending}": f"{REPOSITORY}/{folder}/{region}{ending}"
        for folder, ending in (("annotations", ANNOTATIONS), ("prompts", PROMPTS))
        for region in LANGUAGES
    }
    patterns = (f"*{ANNOTATIONS}",)

    def locate(self, data: Path | None) -> Files:
        files = {Path(name).name: path for name, path in super().locate(data).items()}
        for name, path in list(files.items()):
            prompts = name.removesuffix(ANNOTATIONS) + PROMPTS
            for folder in (path.parent, path.absolute().parent.parent / "prompts"):
                if (folder / prompts).is_file():
                    files.setdefault(prompts, folder / prompts)
        return files

    def items(self, dataset: Dataset) -> Iterator[Item]:
        for name, path in dataset.files.items():
            if name.endswith(PROMPTS):
                continue
            region = name.removesuffix(ANNOTATIONS)
            if not dataset.cultures.resolve(region):
                raise InputError(
                    f"Cannot tell which culture {path} is about. blend-short reads BLEnD's "
                    f"annotations, named like Iran{ANNOTATIONS}, or a folder of them."
                )
            if not dataset.wants(region):
                continue
            template = self._template(dataset.files.get(region + PROMPTS), region, dataset)
            try:
                for question_id, entry in read_json(path).items():
                    if item := self._item(question_id, entry, region, template, dataset):
                        yield item
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(
                    f"{path} is not one of BLEnD's annotation files, which map each ID to its "
                    f"question, en_question, annotations and idks ({error})."
                ) from error

    def _language(self, region: str, dataset: Dataset) -> str:
        if self.language == "english":
            return "en"
        return LANGUAGES.get(region) or dataset.cultures.language(dataset.place(region)[1][0])

    def _template(self, path: Path | None, region: str, dataset: Dataset) -> str:
        """A layout in which `{q}` stands for the question, as it does in BLEnD's prompts."""
        if path is None:
            dataset.remarks.add(f"Cultures with no *{PROMPTS}, asked with our own prompt", region)
            return lay_out(dataset.prompts["blend_short"], question="{q}")
        column = "English" if self._language(region, dataset) == "en" else "Translation"
        rows = read_table(path, required=("id", column))
        prompts = {row.text("id"): row.text(column, "{q}") for row in rows}
        if self.prompt not in prompts:
            raise unknown_name(f"prompt for {region}", self.prompt, prompts)
        prompt = PLACEHOLDER.sub("{q}", prompts[self.prompt])
        if "{q}" not in prompt:
            raise InputError(f"In {path}, the prompt {self.prompt} has no {{q}} for the question.")
        return re.sub(r"^(?=.*\{q\})", lambda _: EVIDENCE, prompt, count=1, flags=re.M)

    def _item(
        self, key: str, entry: Mapping[str, Any], region: str, template: str, dataset: Dataset
    ) -> Item | None:
        culture, cultures = dataset.place(region)
        name = f"{culture}/{key}"
        question = english = entry["en_question"].strip()
        answers = _answers(entry, "en_answers")
        doubts = entry["idks"]
        unanswerable = doubts.get("no-answer", 0) + doubts.get("not-applicable", 0)
        if not answers or unanswerable >= 3 or doubts.get("idk", 0) >= 5:
            dataset.remarks.add(
                "Questions left out by BLEnD's rule, as its annotators had no answer", name
            )
            return None
        if self.language == "native":
            question, answers = entry["question"].strip(), _answers(entry, "answers") + answers
        if not question:
            dataset.remarks.add("Questions left out, as they are blank in this language", name)
            return None
        return Item(
            id=name,
            question_id=key,
            culture=culture,
            cultures=cultures,
            question=question,
            language=self._language(region, dataset),
            layout=template.replace("{q}", question),
            references=tuple(dict.fromkeys(answers)),
            secrets=(question, english),
        )


def _answers(entry: Mapping[str, Any], field: str) -> list[str]:
    return [text for each in entry["annotations"] for text in each[field] if text]
