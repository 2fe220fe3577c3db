"""What a benchmark is: its settings, its files, its items and its scorer."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from folkways.cultures import Culture, Cultures
from folkways.cultures.wording import TAKES_THE
from folkways.errors import InputError, unknown_name
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import Item
from folkways.evaluation.records import Record
from folkways.evaluation.scorers import AnswerScorer, Scorer
from folkways.files import download

Model = TypeVar("Model", bound=BaseModel)

PAPER_COUNTRIES = ("CN", "ET", "GR", "ID", "IR", "MX", "KR", "ES", "GB", "US")
"""The grounding paper's ten (appendix A.6)."""


def _from_one(value: object, info: ValidationInfo) -> object:
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise InputError(f"{info.field_name} must be a whole number from 1, not {value!r}.")
    return value


Count = Annotated[int, BeforeValidator(_from_one)]


class Benchmark(BaseModel):
    """Questions, and a way to score the replies. Subclass it, and write `items`.

    It is a pydantic model, whose fields are the settings that may follow a colon.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True
    )

    cultures: tuple[str, ...] = ()
    """Only these cultures. `paper` stands for the grounding paper's ten."""

    scorer: ClassVar[Scorer] = AnswerScorer()
    """One that depends on the settings is a property."""
    temperature: ClassVar[float] = 0.0
    shuffles: ClassVar[bool] = False
    """Whether its options are shuffled even without `--shuffle`."""
    caveat: ClassVar[str] = ""
    """What every report of it must say."""
    homepage: ClassVar[str] = ""
    official: ClassVar[Mapping[str, str]] = {}
    """The address of each published file, by its name."""
    patterns: ClassVar[tuple[str, ...]] = ()
    """What to look for in a `--data` folder. The first pattern to match anything is used."""
    bundled: ClassVar[str] = ""
    """Its data files in the package, one for each `{split}`, for a run with no `--data`."""
    scores_evidence: ClassVar[bool] = False
    """Whether evidence is scored too: it should match an item's `expect`, and an item with none
    should be left alone. A model is then called only if the run names one."""
    asks_models: ClassVar[bool] = True
    """If not, it has texts that are `written` in place of `items`, and a judge rates those."""

    def items(self, dataset: Dataset) -> Iterable[Item]:
        """Everything that it can ask. The run then picks the cultures, the split and the sample."""
        raise InputError(f"{type(self).__name__} has no method items(self, dataset). Write one.")

    def written(self, dataset: Dataset) -> Sequence[Record]:
        """The texts to rate, each as the reply of a record whose `model` is the text's author."""
        raise NotImplementedError

    def locate(self, data: Path | None) -> Files:
        """The user's file, the benchmark's files in the user's folder, or else a download."""
        if data is None:
            by_hand = f"download it from {self.homepage} and pass it as --data"
            return {name: download(url, by_hand=by_hand) for name, url in self.official.items()}
        if not data.is_dir():
            return {data.name: data}
        for pattern in self.patterns:
            if found := sorted(data.rglob(pattern)):
                return {path.relative_to(data).as_posix(): path for path in found}
        if not self.patterns:
            raise InputError(f"{data} is a folder. Give the benchmark's file as --data.")
        raise InputError(
            f"{data} is a folder with no {' or '.join(self.patterns)}. Put the benchmark's file "
            "there under such a name, or give the file itself as --data."
        )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: object, info: ValidationInfo) -> object:
        """On a command line, a list is joined by + and a choice may be in any case."""
        wanted = cls.model_fields[key := str(info.field_name)].annotation
        if isinstance(value, str) and get_origin(wanted) in (tuple, list):
            return [name.strip() for name in value.split("+")]
        if isinstance(value, str) and get_origin(wanted) is Literal:
            choices = {str(choice).lower(): choice for choice in get_args(wanted)}
            if value.lower() not in choices:
                raise unknown_name(key, value, choices)
            return choices[value.lower()]
        return value


def checked(kind: type[Model], settings: Mapping[str, Any]) -> Model:
    """A model made from a user's settings, or one line that says what is wrong with them."""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        if own := problem.get("ctx", {}).get("error"):
            raise InputError(str(own)) from None
        raise InputError(f"Cannot use the setting {problem['loc'][0]}: {problem['msg']}.") from None


def named_cultures(names: Sequence[str], cultures: Cultures) -> list[Culture]:
    spelt = (each for name in names for each in (PAPER_COUNTRIES if name == "paper" else [name]))
    return list(dict.fromkeys(map(cultures.require, spelt)))


def in_prose(name: str) -> str:
    return f"the {name}" if TAKES_THE.search(name) else name
