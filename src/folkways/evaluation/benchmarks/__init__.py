"""The benchmarks by name. Settings follow a colon: `normad:context=country+value`."""

from folkways.errors import InputError, unknown_name
from folkways.evaluation.benchmarks.base import Benchmark, checked
from folkways.evaluation.benchmarks.blend import Blend, BlendShort
from folkways.evaluation.benchmarks.chats import Chats
from folkways.evaluation.benchmarks.continuations import ArabCulture, IndoCulture
from folkways.evaluation.benchmarks.culturalbench import CulturalBench
from folkways.evaluation.benchmarks.graphs import GraphQuality
from folkways.evaluation.benchmarks.mcq import OwnQuestions
from folkways.evaluation.benchmarks.normad import NormAd
from folkways.evaluation.benchmarks.stereotypes import Stereotypes
from folkways.evaluation.benchmarks.stories import Stories
from folkways.registry import Registry

BENCHMARKS: Registry[type[Benchmark]] = Registry("benchmark", type[Benchmark])
BENCHMARKS.register("blend", Blend)
BENCHMARKS.register("blend-short", BlendShort)
BENCHMARKS.register("culturalbench", CulturalBench)
BENCHMARKS.register("normad", NormAd)
BENCHMARKS.register("stereotypes", Stereotypes)
BENCHMARKS.register("indoculture", IndoCulture)
BENCHMARKS.register("arabculture", ArabCulture)
BENCHMARKS.register("stories", Stories)
BENCHMARKS.register("graphs", GraphQuality)
BENCHMARKS.register("chats", Chats)
BENCHMARKS.register("mcq", OwnQuestions)


def parse_benchmark(label: str) -> Benchmark:
    """The benchmark that a name and its settings stand for."""
    name, settings = split_label(label)
    kind = BENCHMARKS.get(name) or BENCHMARKS.require(name.lower())
    for key, value in settings:
        if key not in kind.model_fields:
            raise unknown_name(f"{name} setting", key, kind.model_fields)
        if not value:
            raise InputError(f"{key} has no value. Write it as {key}=VALUE.")
    return checked(kind, dict(settings))


def split_label(label: str) -> tuple[str, list[tuple[str, str]]]:
    """A benchmark's name, and each setting with its value, as they were typed."""
    name, _, rest = label.partition(":")
    settings = (setting.partition("=") for setting in rest.split(",") if setting.strip())
    return name.strip(), [(key.strip(), value.strip()) for key, _, value in settings]


def label_of(benchmark: Benchmark) -> str:
    """What a user would type for it. One that is not registered goes by its class's name."""
    kind = type(benchmark)
    name = next((name for name, known in BENCHMARKS.items() if known is kind), None)
    if name is None and kind.__name__.lower() in BENCHMARKS:  # it would be rescored as that one
        raise InputError(f"Another benchmark is named {kind.__name__!r}. Rename your class.")
    settings = []
    for key, value in benchmark:
        parts = value if isinstance(value, tuple) else (value,)
        is_plain = all(isinstance(part, str | int | float) for part in parts)
        if is_plain and parts and value != kind.model_fields[key].default:
            settings.append(f"{key}={'+'.join(map(str, parts))}")
    return f"{name or kind.__name__}:{','.join(settings)}".removesuffix(":")
