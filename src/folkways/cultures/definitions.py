"""The peoples that a user defines under `[cultures.*]` in `folkways.toml`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from folkways.cultures.culture import Culture
from folkways.cultures.gazetteer import Entry, Gazetteer, Kind, Sense, paged
from folkways.cultures.languages import require_language
from folkways.cultures.words import key_of, slug
from folkways.errors import InputError, unknown_name

_EmptyIsUnset = BeforeValidator(lambda value: value or None)


class CultureDefinition(BaseModel):
    """One `[cultures.SLUG]` table."""

    model_config = ConfigDict(extra="forbid")

    name: str
    parent: Annotated[str | None, _EmptyIsUnset] = None
    language: Annotated[str | None, _EmptyIsUnset] = None
    aliases: Annotated[list[str] | None, _EmptyIsUnset] = None


_FIXES = {
    "name": 'It needs name = "...".',
    "parent": "Put parent in quotes.",
    "language": "Put language in quotes.",
    "aliases": 'Write aliases as a list, such as ["one", "two"].',
}


def define(
    defined: Mapping[str, Mapping[str, Any]], require: Callable[[str], Culture]
) -> Gazetteer:
    """Index the user's peoples. `require` looks up a parent that is not one of them."""
    entries, names = {}, {}
    for code, settings in defined.items():
        try:
            people = _definition(code, settings)
            parent = people.parent or ""
            entries[code] = Entry(
                " ".join(people.name.split()),
                parent if not parent or parent in defined else require(parent).code,
                require_language(people.language) if people.language else "",
            )
        except InputError as error:
            raise InputError(f"[cultures.{code}] in folkways.toml: {error}") from error
        for key in filter(None, map(key_of, [people.name, *(people.aliases or ())])):
            names[key] = Sense(code, Kind.DEMONYM).packed()
            names.setdefault(f"{key}s", names[key])
    _refuse_cycles(entries)
    return Gazetteer({code: entry.packed() for code, entry in entries.items()}, paged(names))


def _definition(code: str, settings: object) -> CultureDefinition:
    if not code or code.replace("_", "-") != slug(code):
        raise InputError(f"A slug is lower-case words and hyphens, such as {slug(code) or 'ainu'}.")
    try:
        definition = CultureDefinition.model_validate(settings)
    except ValidationError as invalid:
        raise _explained(invalid) from None
    if not key_of(definition.name):
        raise InputError(_FIXES["name"])
    return definition


def _explained(invalid: ValidationError) -> InputError:
    """An unknown setting comes first: a misspelt `name` is also a missing one."""
    settings = [str(problem["loc"][0]) for problem in invalid.errors() if problem["loc"]]
    if unknown := [setting for setting in settings if setting not in _FIXES]:
        return unknown_name("setting", unknown[0], _FIXES)
    return InputError(_FIXES[settings[0]] if settings else 'It must be a table, with name = "...".')


def _refuse_cycles(entries: Mapping[str, Entry]) -> None:
    for code in entries:
        ancestor = code
        for _ in entries:
            ancestor = entries[ancestor].parent if ancestor in entries else ""
            if ancestor == code:
                raise InputError(
                    f"[cultures.{code}] in folkways.toml lies within itself. Change its parent."
                )
