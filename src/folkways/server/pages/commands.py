"""The commands that pages suggest, each complete, so that it works as it is pasted."""

import re
import shlex
from collections.abc import Sequence

from markupsafe import Markup

from folkways.server.service import Service

EXAMPLE_MODELS = ("openai:gpt-4o", "openai:gpt-4.1")
"""For a server that has none. A guide's checker must not be its writer, so there are two."""
IN_A_MESSAGE = re.compile(r"`(folkways [^`]+)`|(?<=[Rr]un: )(folkways .+)")


class Commands:
    """They name the server's workspace, its plug-ins and its model."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def line(self, *words: object) -> str:
        plugins = [word for plugin in self._service.plugins for word in ("--plugin", plugin)]
        parts = ["folkways", *plugins, *words, "--workspace", self._service.ws.path]
        return shlex.join(map(str, parts))

    @property
    def model(self) -> list[str]:
        """The options that name the server's first model, or else an example."""
        return self._models()[0]

    @property
    def checker(self) -> list[str]:
        """Those of another model than that."""
        return self._models()[1]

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
