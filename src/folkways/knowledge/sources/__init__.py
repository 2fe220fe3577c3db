"""What the knowledge base can read: six public datasets, and a user's own tables and text."""

from folkways.knowledge.sources import datasets
from folkways.knowledge.sources.atlas import read_cultureatlas
from folkways.knowledge.sources.prose import read_prose
from folkways.knowledge.sources.source import Source, SourceFiles
from folkways.knowledge.sources.table import read_plain_table
from folkways.registry import Registry

__all__ = ["SOURCES", "Source", "SourceFiles"]

_GITHUB = "https://raw.githubusercontent.com"
_CULTUREBANK = "https://huggingface.co/datasets/SALT-NLP/CultureBank"
_MPI = "https://www.mpi-inf.mpg.de/fileadmin/inf/d5/research"

_BUILT_IN = (
    Source(
        name="table",
        reader=read_plain_table,
        by_hand="name a table with the columns text and culture",
    ),
    Source(
        name="text",
        reader=read_prose,
        by_hand="name a folder of txt, md or html files",
    ),
    Source(
        name="cultureatlas",
        reader=read_cultureatlas,
        licence="CC BY-NC-SA 4.0",
        credit="CultureAtlas (Fung et al. 2024)",
        homepage="https://github.com/yrf1/LLM-MassiveMulticultureNormsKnowledge-NCLB",
        by_hand="download the pickle from the Google Drive folder linked",
    ),
    Source(
        name="cube",
        reader=datasets.read_cube,
        licence="CC BY-NC-SA 4.0",
        credit="CUBE (Kannen et al. 2024)",
        homepage="https://github.com/google-deepmind/cube",
        downloads=(
            f"{_GITHUB}/google-deepmind/cube/main/dataset/cube_CSpace.json.tar.gz",
            f"{_GITHUB}/google-deepmind/cube/main/dataset/cube_1k.json",
        ),
    ),
    Source(
        name="culturebank",
        reader=datasets.read_culturebank,
        trust="low",
        licence="MIT",
        credit="CultureBank (Shi et al. 2024)",
        homepage=_CULTUREBANK,
        downloads=(
            f"{_CULTUREBANK}/resolve/main/tiktok/culturebank_tiktok.csv",
            f"{_CULTUREBANK}/resolve/main/reddit/culturebank_reddit.csv",
        ),
    ),
    Source(
        name="seegull",
        reader=datasets.read_seegull,
        licence="CC BY 4.0",
        credit="SeeGULL (Jha et al. 2023) and SeeGULL Multilingual (Bhutani et al. 2024)",
        homepage="https://github.com/google-research-datasets/seegull",
        downloads=(
            f"{_GITHUB}/google-research-datasets/seegull/main/dataset/stereotypes_global_v2.csv",
        ),
    ),
    Source(
        name="mango",
        reader=datasets.read_mango,
        trust="low",
        licence="CC BY 4.0",
        credit="Mango (Nguyen et al. 2024)",
        homepage="https://github.com/cultural-csk/mango",
        downloads=(f"{_MPI}/mango/mango_dataset_v1.jsonl.zip",),
    ),
    Source(
        name="candle",
        reader=datasets.read_candle,
        trust="low",
        licence="see the authors' terms",
        credit="CANDLE (Nguyen et al. 2023)",
        homepage="https://github.com/cultural-csk/candle",
        downloads=(f"{_MPI}/candle/candle_dataset_v1.jsonl.zip",),
    ),
)

SOURCES = Registry[Source]("kind of source", Source)
"""Every kind of source that `kb add` takes, by name."""

for _source in _BUILT_IN:
    SOURCES.register(_source.name, _source)
