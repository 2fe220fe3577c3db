import pytest

from folkways import InputError, Workspace

SHOES = {"culture": "Japan", "text": "In Japan, shoes come off at the genkan."}
AWKWARD = [
    SHOES | {"cues": ['He said "no | never"; why?', "[sic]"], "terms": ["genkan"], "type": "norm"},
    {"culture": "NA", "text": "=1+1, say some.", "model": "openai:a", "verdict": "unchecked"},
    {"culture": "Japan", "text": "玄関で靴を脱ぐ。", "situation": "007", "verdict": "sound"},
    {"culture": "US-GA", "text": "Tea is sweet.", "verdict": "doubtful", "reason": "- dated"},
    {"culture": "GE", "text": "A tamada leads.", "verdict": "stereotyping", "checker": "openai:b"},
    {"culture": "Swiss Walser", "text": "Cheese is shared."},
]


def everything(ws):
    return [ws.guides.load(name) for name in ws.guides.names()], ws.kb.fingerprint()


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "csv", "csv.gz", "tsv", "xlsx"])
def test_an_export_imports_whole(tmp_path, table, suffix):
    (home := tmp_path / "home").mkdir()
    (home / "folkways.toml").write_text(
        '[cultures.swiss-walser]\nname = "Swiss Walser"\nparent = "CH"\n'
    )
    first, second = Workspace(home), Workspace(tmp_path / "other")
    first.guides.import_(table(*AWKWARD), index=False)
    first.guides.export((), file := tmp_path / f"guides.{suffix}")
    assert second.guides.import_(file, index=False).added == len(AWKWARD)
    assert everything(second) == everything(first)
    assert (len(second.guides.names()), second.kb.count()) == (6, 3)
    assert second.guides.import_(file, index=False).unchanged == len(AWKWARD)


def test_a_users_own_table_is_searchable_at_once(cli, ws, tmp_path):
    (file := tmp_path / "ours.csv").write_text(
        "Country;Statement;Cues;Terms;Notes\n"
        "Japan;Guests wash before the onsen or sento.;Jump in?|I have trunks;onsen, sento;x\n"
        "Japan;guests wash before the onsen or sento;;;\n"
        "Japan;;;;\n"
        "Peru and Chile;Lunch is the main meal.;;;\n"
    )
    done = cli("guide", "import", file)
    assert "japan-en: 1 statement (1 your own word)" in done.out
    assert "Left out: 1 no text, 1 duplicate." in done.out
    assert "'Notes'" in done.err
    assert ws.guides.names() == ["chile-en", "japan-en", "peru-en"]
    (document,) = ws.kb.documents(source="guide:japan-en")
    assert (document.cues[1], document.terms) == ("I have trunks", ("onsen", "sento"))
    assert document.licence == ""
    assert {one.embedded for one in ws.kb.sources()} == {1}


def test_an_import_changes_no_stored_statement_unless_it_is_told_to(ws, table, caplog):
    def load(*rows, **options):
        change = ws.guides.import_(table(*rows), index=False, **options)
        return change.added, change.changed, change.unchanged, change.removed

    tea, peru = SHOES | {"text": "Tea is free."}, {"culture": "Peru", "text": "Lunch is late."}
    load(SHOES | {"verdict": "doubtful", "model": "openai:a"})
    assert load(SHOES, tea) == (1, 0, 1, 0)
    with pytest.raises(InputError, match=r"differs in 'verdict'.*--replace"):
        load(peru, SHOES | {"verdict": "sound"})
    assert ws.guides.names() == ["japan-en"]

    assert load(SHOES, replace=True) == (0, 0, 1, 1)
    assert (ws.kb.count(), "stay out of use" in caplog.text) == (0, True)
    assert load(SHOES | {"verdict": "sound"}, replace=True) == (0, 1, 0, 0)
    assert [one.licence for one in ws.kb.documents()] == ["model-written"]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({"culture": "Japn"}, "Unknown culture 'Japn'"),
        ({"culture": ""}, "give --culture"),
        ({"verdict": "fine"}, "Unknown verdict 'fine'"),
        ({"type": "rule"}, "Unknown type 'rule'"),
        ({"language": "Klingonese"}, "Unknown language"),
        ({"text": ["a", "b"]}, "should be text"),
        ({"verdict": "doubtful"}, "another verdict"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(ws, table, row, problem):
    with pytest.raises(InputError, match=f"row 2: .*{problem}"):
        ws.guides.import_(table(SHOES, SHOES | row))
    assert ws.guides.names() == []


def test_export_spares_the_workspace_and_says_what_it_replaces(cli, ws, table):
    ws.guides.import_(file := table(SHOES), index=False)
    assert cli("guide", "export", "-o", ws.db.path, "--format", "csv").code == 1
    assert "--format" in cli("guide", "export", "-o", file.with_suffix(".doc")).err
    assert "packed already" in cli("guide", "export", "-o", file.with_suffix(".xlsx.gz")).err
    assert "in place of" in cli("guide", "export", "Japan", "-o", file).err
    assert cli("guide", "export").out == file.read_text()
