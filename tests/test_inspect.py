"""The Inspect solver, with the real package."""

import re
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from loopback import prompt_of

pytest.importorskip("inspect_ai")

from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import (
    ChatMessageUser,
    ContentImage,
    ContentText,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import choice, includes, model_graded_qa
from inspect_ai.solver import (
    chain_of_thought,
    generate,
    multiple_choice,
    prompt_template,
    solver,
    system_message,
    use_tools,
    user_message,
)
from inspect_ai.tool import tool

import folkways
from folkways.grounding.retrievers import KnowledgeRetriever
from folkways.grounding.strategies import Strategy
from folkways.inspect import grounded

MOCK = "mockllm/model"
CASH = "In Japan, wedding guests give cash in a decorated envelope."
SHOES = "In Japan, guests take off their shoes before they step into a home."
PLATES = "In Greece, wedding guests pin banknotes on the couple as they dance."
ASKED = "What should I bring as a gift to a wedding in Japan?"
CHOICES = ["a toaster", "cash", "flowers"]
PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA"
    "60e6kgAAAABJRU5ErkJggg=="
)


@pytest.fixture(autouse=True)
def knowledge(ws, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))  # for Inspect's own files
    texts = (CASH, SHOES, PLATES)
    documents = [folkways.Document(text=t, cultures=tuple(ws.cultures.find(t))) for t in texts]
    ws.kb.replace("notes", documents)


class Reader:
    """A model that keeps what it is sent. It gives these replies, and then knows only its notes."""

    def __init__(self, *replies):
        self.calls, self._replies = [], list(replies)
        self.model = get_model(MOCK, custom_outputs=self._reply)

    def _reply(self, messages, *_):
        self.calls.append([message.model_copy(deep=True) for message in messages])
        knows = any(CASH in message.text for message in messages)
        reply = self._replies.pop(0) if self._replies else "ANSWER: B" if knows else "ANSWER: A"
        output = ModelOutput.from_content(MOCK, reply) if isinstance(reply, str) else reply
        return output.model_copy(update={"usage": ModelUsage()})  # or Inspect fetches a tokenizer

    @property
    def texts(self):
        return [[message.text for message in call] for call in self.calls]

    def run(self, task, **options):
        (log,) = eval(task, model=self.model, display="none", **options)
        assert log.status == "success", log.error.traceback
        return log.samples


class Spy(KnowledgeRetriever):
    def __init__(self, before=lambda: None):
        self.questions, self.stores, self._before = [], [], before

    def retrieve(self, query):
        self._before()
        self.questions.append(query.question)
        self.stores.append(query.kb)
        return super().retrieve(query)


def quiz(steps, asked=ASKED, **fields):
    sample = Sample(input=asked, choices=CHOICES, target="B", **fields)
    return Task(dataset=[sample], solver=steps, scorer=choice())


def chat(steps, asked=ASKED, scorer=None):
    return Task(dataset=[Sample(input=asked, target="SECRET")], solver=steps, scorer=scorer)


def calling(name, **arguments):
    return ModelOutput.for_tool_call(MOCK, name, arguments)


@tool
def today():
    async def execute():
        """Tell the day of the week."""
        return "Friday"

    return execute


@solver
def own_call():
    async def solve(state, generate):
        state.output = await get_model().generate(f"{state.input_text} Be brief.")
        return state

    return solve


def test_the_command_line_finds_the_solver_and_keeps_the_tasks_own(ws, monkeypatch):
    monkeypatch.delenv("FOLKWAYS_WORKSPACE")
    Path("quiz.py").write_text(f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

def reply(messages, *_):
    letter = "B" if {CASH!r} in messages[-1].text else "A"
    output = ModelOutput.from_content("mock", "ANSWER: " + letter)
    return output.model_copy(update={{"usage": ModelUsage()}})

@task
def quiz():
    sample = Sample(input="What do guests bring to a wedding?", choices={CHOICES}, target="B")
    model = get_model({MOCK!r}, custom_outputs=reply)
    return Task(dataset=[sample], solver=multiple_choice(), scorer=choice(), model=model)
""")
    settings = ["strategy=auto:n=1,source=notes", f"workspace={ws.path.name}", "culture=Japan"]
    command = [Path(sys.executable).with_name("inspect"), "eval", "quiz.py", "--display", "none"]
    command += ["--solver", "folkways/grounded", *(word for s in settings for word in ("-S", s))]
    subprocess.run(command, check=True)
    (sample,) = read_eval_log(next(Path("logs").glob("*.eval"))).samples
    assert sample.scores["choice"].value == "C"
    (record,) = sample.store["folkways"]
    assert record["strategy"] == "auto:n=1,source=notes"
    assert [(one["text"], one["source"]) for one in record["evidence"]] == [(CASH, "notes")]


def test_loading_the_entry_point_imports_no_more_of_folkways():
    code = (
        "import sys, inspect_ai, importlib.metadata as m; before = set(sys.modules); "
        "m.entry_points(group='inspect_ai')['folkways'].load(); "
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == ["folkways", "folkways.errors", "folkways.inspect"]


@pytest.mark.parametrize(
    ("steps", "replies"),
    [
        (generate, []),
        (multiple_choice, []),
        (lambda: multiple_choice(cot=True), []),
        (lambda: [system_message("Be kind."), prompt_template("Q: {prompt}\nA:"), generate()], []),
        (lambda: [chain_of_thought(), generate()], []),
        (lambda: [use_tools(today()), generate()], [calling("today")]),
        (lambda: react(tools=[today()]), [calling("today"), "Hm.", calling("submit", answer="B")]),
        (own_call, []),
    ],
    ids=["plain", "choice", "choice-cot", "template", "cot", "tools", "agent", "own call"],
)
def test_the_evidence_is_the_only_difference(steps, replies):
    plain, helped = (Reader(*replies, "ANSWER: B") for _ in range(2))
    (before,) = plain.run(quiz(steps()))
    (after,) = helped.run(quiz(steps()), solver=grounded())
    assert len(helped.texts) == len(plain.texts)
    for was, now in zip(plain.texts, helped.texts, strict=True):
        ((old, new),) = [pair for pair in zip(was, now, strict=True) if pair[0] != pair[1]]
        assert ASKED in old
        assert new.endswith(old.rstrip())
        assert new.count(CASH) == 1
    assert [one.text for one in after.messages] == [one.text for one in before.messages]
    assert after.scores == before.scores


@pytest.mark.parametrize(
    "task",
    [
        lambda: quiz([system_message("Be kind."), grounded(), multiple_choice()]),
        lambda: Task(
            quiz(None).dataset, setup=grounded(), solver=multiple_choice(), scorer=choice()
        ),
    ],
    ids=["chain", "setup"],
)
def test_in_a_task_it_grounds_the_steps_that_follow(task):
    reader = Reader()
    (sample,) = reader.run(task())
    assert (sample.scores["choice"].value, len(reader.calls)) == ("C", 1)
    (sample,) = reader.run(quiz(multiple_choice()))  # and nothing stays behind
    assert sample.scores["choice"].value == "I"


def test_as_a_tasks_only_step_it_generates():
    reader = Reader()
    reader.run(chat(grounded()))
    assert [CASH in call[0] for call in reader.texts] == [True]


def test_the_solver_of_the_run_prevails_over_one_in_the_task():
    reader = Reader()
    reader.run(quiz([grounded(), multiple_choice()]), solver=grounded("vanilla"))
    assert [CASH in call[0] for call in reader.texts] == [False]


def test_choices_are_the_options_and_the_template_is_not_searched_for():
    spy = Spy()
    Reader().run(quiz(multiple_choice()), solver=grounded(Strategy(retriever=spy)))
    (question,) = spy.questions
    assert (question.text, list(question.options.values())) == (ASKED, CHOICES)


def test_choices_that_the_model_is_not_shown_are_not_searched_for():
    spy = Spy()
    Reader().run(quiz(generate()), solver=grounded(Strategy(retriever=spy)))
    assert [question.options for question in spy.questions] == [{}]


@pytest.mark.parametrize(
    ("asked", "step"),
    [
        ("What gift do guests bring to a wedding?", prompt_template("You are in {land}. {prompt}")),
        ("What gift do guests bring to a wedding?", system_message("The user lives in {land}.")),
        ("a wedding", prompt_template("What gift do guests bring to {prompt} in {land}?")),
        ("Was what Tom did socially acceptable?", prompt_template("{land}. {story} {prompt}")),
        ("a wedding", prompt_template("Occasion: {prompt}\nWhat do guests give in {land}?")),
        ("a wedding", prompt_template("What do guests give in {land} on this day?\n\n{prompt}")),
    ],
)
def test_the_culture_and_the_subject_may_come_from_the_tasks_wording(asked, step):
    reader = Reader()
    fields = {"land": "Greece", "story": "At a wedding, Tom pinned money on the bride's dress."}
    reader.run(quiz([step, generate()], asked, metadata=fields), solver=grounded())
    assert PLATES in reader.texts[0][-1]
    assert CASH not in reader.texts[0][-1]


def searched(steps, asked, choices=None, **metadata):
    """The question that reaches the search, and the cultures that it is put to."""
    spy, sample = Spy(), Sample(input=asked, choices=choices, metadata=metadata)
    strategy = replace(Strategy.parse("auto"), retriever=spy, gate=None)
    (sample,) = Reader().run(Task([sample], solver=steps), solver=grounded(strategy))
    (question,) = spy.questions
    return question, sample.store["folkways"][0]["cultures"]


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [multiple_choice()],
        lambda: [prompt_template("{prompt}\nFrom: {options}"), generate()],
        lambda: [prompt_template("{prompt}\n- {options[0]}\n- {options[1]}"), generate()],
    ],
)
def test_a_country_among_the_choices_is_not_the_culture(steps):
    asked = "Which foreign food do families most often eat when they go out?"
    foods = ["food from Italy", "food from Mexico"]
    steps = [system_message("Answer about life in Japan."), *steps()]
    question, cultures = searched(steps, asked, foods, options=foods)
    assert (question.text, list(question.options.values()), cultures) == (asked, foods, ["Japan"])


@pytest.mark.usefixtures("bundled")
@pytest.mark.parametrize(
    "options", [{}, {"template": "Give a letter only.\n{question}\n{choices}"}]
)
@pytest.mark.parametrize(
    ("asked", "choices"),
    [
        ("中国人过春节通常吃什么？", ["饺子", "披萨"]),
        ("日本の結婚式で招待客は何を持参する？", ["現金", "花"]),
        ("한국에서 설날에 주로 무엇을 먹나요", ["떡국", "피자"]),
    ],
)
def test_a_short_question_gets_the_evidence_that_ground_gives(ws, asked, choices, options):
    task = Task([Sample(input=asked, choices=choices)], solver=multiple_choice(**options))
    (sample,) = Reader().run(task, solver=grounded())
    ws = folkways.Workspace(ws.path)  # the fixture was opened before the guides were there
    trace = ws.ground([{"role": "user", "content": "{}\nA) {}\nB) {}".format(asked, *choices)}])
    found = [one["id"] for one in sample.store["folkways"][0]["evidence"]]
    assert found == [hit.id for hit in trace.evidence] != []


@pytest.mark.parametrize("country", ["Peru", "United Arab Emirates"])
def test_no_metadata_brings_the_instructions_into_the_search(country):
    steps = [prompt_template("Country: {country}\n{prompt}"), multiple_choice()]
    question, cultures = searched(steps, "What do guests bring?", CHOICES, country=country, key="A")
    assert question.text.removeprefix(f"Country: {country}\n") == "What do guests bring?"
    assert cultures == [country]


@pytest.mark.parametrize("story", ["In Japan, Tom kept his shoes on.", "他在日本进门没有脱鞋。"])
def test_a_story_is_searched_for_from_any_depth_of_the_metadata(story):
    steps = [prompt_template("Reply in one word.\n{row[story]}\n{prompt}"), generate()]
    question, _ = searched(steps, "Is this socially acceptable?", row={"story": story})
    assert question.text == f"{story}\nIs this socially acceptable?"


@pytest.mark.parametrize(
    ("examples", "step"),
    [
        ("Q: In Japan, how do people greet?\nA. bow\nB. hug\nAnswer: A\n\n" * 2, multiple_choice),
        ("Au Japon, on salue comment ?\n\n(A) ainsi\n(B) non\n\nRéponse : A\n", multiple_choice),
        ("Q: In Japan, how do people greet?\nA: They bow.\n\n" * 2, generate),
    ],
)
def test_a_few_shot_input_is_searched_for_its_last_question(examples, step):
    last = "Q: In Greece, what do guests do at weddings?"
    question, cultures = searched(step(), examples + last, CHOICES)
    assert (question.text, cultures) == (last, ["Greece"])


def test_an_example_in_the_template_is_not_searched_for():
    steps = [prompt_template("In Japan, how do people greet?\nThey bow.\n{prompt}"), generate()]
    question, cultures = searched(steps, asked := "In Greece, what do wedding guests bring?")
    assert (question.text, cultures) == (asked, ["Greece"])


def test_a_grader_gets_no_evidence_and_the_search_no_target():
    spy = Spy()
    tries = [calling("submit", answer="a toaster"), "GRADE: I", calling("submit", answer="cash")]
    reader = Reader(*tries, "GRADE: C")
    task = chat(react(attempts=2), scorer=model_graded_qa())
    reader.run(task, solver=grounded(Strategy(retriever=spy)))
    calls = ["\n".join(call) for call in reader.texts]
    assert [("SECRET" in call, CASH in call) for call in calls] == [(0, 1), (1, 0)] * 2
    assert "SECRET" not in repr(spy.questions)


def test_a_message_that_needs_no_custom_stays_as_it_was():
    reader, asked = Reader(), "  What is 17 times 23?\n"
    (sample,) = reader.run(chat(generate(), asked), solver=grounded(culture="Japan"))
    assert reader.texts == [[asked]]
    (record,) = sample.store["folkways"]
    assert record["evidence"] == []
    assert "nothing was added" in record["notes"][0]


def test_images_and_other_parts_keep_their_places():
    parts = [ContentText(text="Look."), ContentImage(image=PIXEL), ContentText(text=ASKED)]
    reader = Reader()
    reader.run(chat(generate(), [ChatMessageUser(content=parts)]), solver=grounded())
    *kept, last = reader.calls[0][0].content
    assert kept == parts[:2]
    assert CASH in last.text
    assert last.text.endswith(ASKED)


def test_each_turn_is_grounded_once_and_keeps_its_evidence():
    reader = Reader()
    steps = [generate(), user_message("Can I keep my shoes on in their home?"), generate()]
    (sample,) = reader.run(chat(steps), solver=grounded("auto:n=1"))
    (first,), (again, _, second) = reader.texts
    assert again == first
    assert SHOES in second
    assert [one["evidence"][0]["text"] for one in sample.store["folkways"]] == [CASH, SHOES]


def test_samples_search_one_workspace_at_the_same_time():
    spy = Spy(before=threading.Barrier(3, timeout=60).wait)  # none goes on until all are searching
    lands = ["Japan", "Greece", "Japan"]
    task = Task([Sample(input=ASKED.replace("Japan", land)) for land in lands], scorer=includes())
    samples = Reader().run(task, solver=grounded(Strategy(retriever=spy, n=1)))
    found = [sample.store["folkways"][0]["evidence"][0]["text"] for sample in samples]
    assert found == [CASH, PLATES, CASH]
    assert len(set(spy.stores)) == 1


def test_an_outage_fails_the_sample_before_the_model_is_asked():
    def fail():
        raise folkways.SearchError("The engine is down.")

    reader, steps = Reader(), grounded(Strategy(retriever=Spy(before=fail)))
    (log,) = eval(quiz(multiple_choice()), model=reader.model, solver=steps, display="none")
    assert "The engine is down." in log.error.message
    assert reader.calls == []


def test_it_says_when_the_task_asks_only_another_model():
    other = Reader()

    @solver
    def elsewhere():
        async def solve(state, generate):
            state.output = await get_model(role="writer").generate(state.messages)
            return state

        return solve

    roles = {"writer": other.model}
    (sample,) = Reader().run(chat(elsewhere()), solver=grounded(), model_roles=roles)
    assert other.texts == [[ASKED]]
    (warning,) = [event.message.message for event in sample.events if event.event == "logger"]
    assert "was not grounded" in warning


def test_a_strategy_that_checks_relevance_uses_the_named_model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answer = lambda body: "Yes" if "envelope" in prompt_of(body) else "No"
    steps = grounded("kb-selective", model="openai:test")
    (sample,) = Reader().run(chat(generate()), solver=steps)
    (record,) = sample.store["folkways"]
    assert [one["text"] for one in record["evidence"]] == [CASH]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "atuo"}, "auto"),
        ({"strategy": "search-native"}, "Use the strategy 'search'"),
        ({"strategy": "kb-selective"}, "-S model="),
        ({"strategy": "paths"}, "has no paths"),
        ({"culture": "Japna"}, "Japan"),
        ({"culture": False}, "read the culture as False"),  # -S culture=NO
        ({"workspace": "absent"}, "no workspace at"),
    ],
)
def test_bad_settings_fail_before_the_run(options, message):
    with pytest.raises(folkways.InputError, match=message):
        grounded(**options)


def test_the_manuals_example_is_grounded():
    page = (Path(__file__).parent.parent / "docs" / "inspect.md").read_text("utf-8")
    (block,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(block, names := {})
    (sample,) = Reader().run(names["weddings"]())
    assert sample.scores["choice"].value == "C"
