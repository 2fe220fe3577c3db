"""Which groups of countries, such as the Middle East, a country is in."""

from folkways.cultures.words import slug
from folkways.resources import toml_resource


def groups_of(code: str) -> list[str]:
    """The codes of those that have this country or group in them, at any remove."""
    members = toml_resource("cultures/groups.toml")["members"]
    nearest = [group for group, own in members.items() if code in own.split()]
    return list(dict.fromkeys(nearest + [wider for one in nearest for wider in groups_of(one)]))


def business_region(name: str) -> list[str]:
    """The codes that a name like EMEA stands for, if it is one."""
    return str(toml_resource("cultures/groups.toml")["business"].get(slug(name), "")).split()
