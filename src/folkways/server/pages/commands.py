"""The commands that pages suggest, each complete, so that it works as it is pasted."""

import re
import shlex
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from folkways.server.service import Service

EXAMPLE_MODELS = ("openai:gpt-4o", "openai:gpt-4.1")  # for a server that has too few
IN_A_MESSAGE = re.compile(r"`(folkways [^`]+)`|(?<=[Rr]un: )(folkways .+)")


class Commands:
    """They name the server's workspace, its plug-ins and its model."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._plugins = [word for one in service.plugins for word in ("--plugin", _located(one))]

    def line(self, *words: object) -> str:
        parts = ["folkways", *self._plugins, *words, "--workspace", self._service.ws.path]
        return shlex.join(map(str, parts))

    @property
    def model(self) -> list[str]:
        """The options that name the server's first model, or else an example."""
        return self._models()[0]

    def model_besides(self, names: Container[str]) -> list[str]:
        """Those of a model that is none of these, since no model checks its own work."""
        models = self._models()
        return next((options for options in models if options[1] not in names), models[0])

    def caveats(self, words: Sequence[object]) -> Iterator[str]:
        """What a command of these words needs, and this server cannot give it."""
        if any(word in EXAMPLE_MODELS and word not in self._service.models for word in words):
            yield "The model is an example, and needs OPENAI_API_KEY. You can name your own."
        if self._service.ws.db.read_only:
            yield "This workspace is a read-only copy. To make a change, name the original."

    def completed(self, message: str) -> Markup:
        """A message that was written for the terminal, with the commands in it made complete."""
        html, end = Markup(), 0
        for found in IN_A_MESSAGE.finditer(message):
            command = self._filled(found[1] or found[2])
            html += message[end : found.start()] + Markup("<code>{}</code>").format(command)
            end = found.end()
        return html + message[end:]

    def _filled(self, command: str) -> str:
        words = command.removeprefix("folkways ").replace("--model MODEL", shlex.join(self.model))
        try:
            return self.line(*shlex.split(words))
        except ValueError:  # a message may quote a user's words, which are no command
            return command

    def _models(self) -> Sequence[list[str]]:
        served = []
        for name, model in self._service.models.items():
            server = self._service.server(model) if self._service.base_url else None
            served.append(["--model", name, *(["--base-url", server.address] if server else [])])
        others = (name for name in EXAMPLE_MODELS if name not in self._service.models)
        return served + [["--model", name] for name in others]


def _located(plugin: str) -> str:
    """A command may be pasted in another folder than the one that the server was started in."""
    return str(Path(plugin).expanduser().resolve()) if plugin.endswith(".py") else plugin
