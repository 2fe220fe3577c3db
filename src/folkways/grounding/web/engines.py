"""Wikipedia, Wikivoyage, SearXNG and Brave, each with its own quirks."""

import logging
import os
import re
from functools import cache

from folkways.errors import InputError
from folkways.grounding.web.engine import (
    RESULTS,
    Engine,
    JsonEngine,
    Response,
    Snippet,
    WebQuery,
    plain,
)
from folkways.registry import Registry

log = logging.getLogger(__name__)

SUBDOMAINS = {"fil": "tl", "nb": "no", "gsw": "als", "nan": "zh-min-nan", "yue": "zh-yue"}
"""Those that Wikimedia does not name by their language's code."""
WIKI_IS_BUSY = re.compile(r"too.busy|ratelimited|maxlag|cirrussearch-backend-error|pool-")


class Wikipedia(JsonEngine):
    """Or any MediaWiki with TextExtracts. `{language}` in the address picks the edition."""

    name = "wikipedia"
    default_url = "https://{language}.wikipedia.org/w/api.php"
    licence = "CC BY-SA 4.0"
    needs_every_word = True

    def speaks(self, language: str) -> bool:
        return "{language}" in self.url

    def ask(self, query: WebQuery) -> list[Snippet]:
        if self.url == self.default_url and not self.contact:
            _warn_once(
                "Wikimedia allows about 10 requests a minute without a way to reach you. "
                'Set contact = "your e-mail address" under [search] in folkways.toml.'
            )
        language = query.language.partition("-")[0]
        url = self.url.replace("{language}", SUBDOMAINS.get(language, language))
        # Only introductions can be had for several pages at once; snippets cover matches below.
        params = {"action": "query", "format": "json", "formatversion": 2}
        params |= {"generator": "search", "gsrsearch": query.words, "gsrwhat": "text"}
        params |= {"list": "search", "srsearch": query.words, "srwhat": "text", "srprop": "snippet"}
        params |= {"prop": "extracts|info", "inprop": "url", "exintro": 1, "explaintext": 1}
        params |= {"gsrlimit": RESULTS, "srlimit": RESULTS, "exlimit": RESULTS}
        response = self.get(url if url.endswith(".php") else f"{url}/api.php", params)
        is_edition = self.speaks(query.language) and query.language != "en"
        if is_edition and (response.status == 404 or 300 <= response.status < 400):
            _warn_once(f"{self.name} has no edition in the language {query.language!r}.")
            return []
        body = self.body(response)
        if error := body.get("error"):
            cause = f"it reports {error.get('code')} ({error.get('info')})"
            raise self.hiccup(cause) if WIKI_IS_BUSY.search(cause) else self.outage(cause)
        found = body.get("query", {})
        snippets = {page["title"]: plain(page.get("snippet")) for page in found.get("search", ())}
        return [
            Snippet(text, page.get("fullurl", ""))
            for page in sorted(found.get("pages", ()), key=lambda page: page.get("index", 0))
            for text in _page_texts(page.get("extract") or "", snippets.get(page["title"], ""))
        ]


class Wikivoyage(Wikipedia):
    name = "wikivoyage"
    default_url = "https://{language}.wikivoyage.org/w/api.php"


def _page_texts(introduction: str, snippet: str) -> list[str]:
    repeats = " ".join(snippet.split()).strip(". ")[:40] in " ".join(introduction.split())
    return [introduction] if repeats else [introduction, snippet]


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


class SearXNG(JsonEngine):
    name = "searxng"

    def ask(self, query: WebQuery) -> list[Snippet]:
        language = "-".join(filter(None, [query.language.partition("-")[0], query.region]))
        params = {"q": query.words, "format": "json", "language": language, "safesearch": 1}
        response = self.get(self.url.removesuffix("/search") + "/search", params)
        if response.status == 403:
            raise self.outage("it refuses JSON", "Add json to search.formats in its settings.yml.")
        if response.status == 429 and "Retry-After" not in response.headers:
            raise self.outage("its limiter blocks us", "Turn the limiter off for this address.")
        body = self.body(response)
        results = [
            Snippet(plain(result.get("content")), result.get("url") or "")
            for result in body["results"]
        ]
        if not results and (failed := body.get("unresponsive_engines")):
            causes = "; ".join(": ".join(map(str, engine)) for engine in failed)
            raise self.outage(f"its engines did not answer ({causes})", "Try again later.")
        return [result for result in results if result.text][:RESULTS]


class Brave(JsonEngine):
    name = "brave"
    default_url = "https://api.search.brave.com/res/v1/web/search"
    may_keep = False

    def speaks(self, language: str) -> bool:
        return language in BRAVE_LANGUAGES

    def ask(self, query: WebQuery) -> list[Snippet]:
        params = {
            "q": query.words,
            "count": RESULTS,
            # Left out, the country would be the United States.
            "country": query.region if query.region in BRAVE_COUNTRIES else "ALL",
            "search_lang": BRAVE_LANGUAGES.get(query.language, "en"),
            "text_decorations": "false",
            "extra_snippets": "true",
        }
        url = self.url if self.url.endswith("/search") else f"{self.url}/res/v1/web/search"
        is_keyed = self.paired or url == self.default_url
        headers = {"X-Subscription-Token": _brave_key()} if is_keyed else {}
        self._check_refusal(response := self.get(url, params, **headers), is_keyed=is_keyed)
        web = self.body(response).get("web") or {}
        return [
            Snippet(plain(text), result.get("url") or "")
            for result in web.get("results") or ()
            for text in [result.get("description"), *(result.get("extra_snippets") or ())]
        ]

    def _check_refusal(self, response: Response, *, is_keyed: bool) -> None:
        code = ((response.body or {}).get("error") or {}).get("code", "")
        # Each of these headers has two values: one for the second and one for the month.
        limit, left = (
            response.headers.get(f"X-RateLimit-{name}", "").partition(",")[2].strip()
            for name in ("Limit", "Remaining")
        )
        month_is_spent = response.status == 429 and left == "0" and limit != "0"  # 0 is no cap
        if response.status == 402 or code == "QUOTA_LIMITED" or month_is_spent:
            raise self.outage("the plan's quota is spent", "Raise it, or use another engine.")
        if response.status == 429:
            raise self.busy(response.headers.get("X-RateLimit-Reset", "1").partition(",")[0])
        if response.status in (401, 403, 422):
            cause = f"it refused the request ({code or response.status})"
            unpaired = "BRAVE_API_KEY goes only to Brave, or to the `url` in folkways.toml."
            raise self.outage(cause, "Check the key in BRAVE_API_KEY." if is_keyed else unpaired)


def _brave_key() -> str:
    key = os.environ.get("BRAVE_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError("The engine brave needs a key. Set BRAVE_API_KEY.")
    return key


BRAVE_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA "
    "SE TR TW US ZA"
).split()
BRAVE_LANGUAGES = {
    code: code
    for code in (
        "ar bg bn ca cs da de en es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nb nl "
        "pa pl ro ru sk sl sr sv ta te th tr uk vi"
    ).split()
} | {"ja": "jp", "zh": "zh-hans", "zh-Hant": "zh-hant", "pt": "pt-br", "no": "nb"}

ENGINES = Registry[type[Engine]]("engine", type[Engine])
for engine in (Wikipedia, Wikivoyage, SearXNG, Brave):
    ENGINES.register(engine.name, engine)
