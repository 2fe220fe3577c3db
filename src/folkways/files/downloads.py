"""Fetching a published file, once for each user."""

import hashlib
import logging
import re
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

from folkways.errors import InputError
from folkways.files.limits import MAX_FILE, MB
from folkways.files.output import write_atomically
from folkways.resources import cache_folder

log = logging.getLogger(__name__)


def download(url: str, *, by_hand: str) -> Path:
    """The cached copy of `url`, fetched if there is none. `by_hand` says where else to get it."""
    name = re.sub(r"[^\w.-]", "_", unquote(urlsplit(url).path.rpartition("/")[2])).strip(".")
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    path = cache_folder() / "downloads" / digest / (name[-100:] or "download")
    if not path.is_file():
        log.info("Downloading %s", url)
        with write_atomically(path) as file:
            if problem := _fetch(url, file):
                raise InputError(
                    f"Cannot download {url}: {problem}. Get it by hand: {by_hand.rstrip('.')}."
                )
    return path


def _fetch(url: str, file: BinaryIO) -> str | None:
    """Copy the reply into the file, and say what went wrong, if anything did."""
    import httpx2

    headers = {"User-Agent": "folkways"}
    try:
        with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as reply:
            if not reply.is_success:
                return f"the server answered {reply.status_code}"
            if reply.headers.get("Content-Type", "").lower().startswith("text/html"):
                return "the server sent a web page in place of the file"
            for chunk in reply.iter_bytes():
                file.write(chunk)
                if file.tell() > MAX_FILE:
                    return f"it is larger than the limit of {MAX_FILE // MB:,} MB"
    except httpx2.RemoteProtocolError:
        return "the connection ended before the file did"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        return str(error).rstrip(".") or type(error).__name__
    return None if file.tell() else "the server sent an empty file"
