"""A user of a web application: it keeps cookies and fills in forms."""

import urllib.parse
import urllib.request
from html.parser import HTMLParser
from http.client import HTTPException

from scenarios.support import Unavailable


class Tokens(HTMLParser):
    """The hidden fields that guard the forms of a page against forged requests."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.fields: dict[str, str] = {}
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        field = {key: value or "" for key, value in attrs}
        if tag == "input" and field.get("name") in ("csrfmiddlewaretoken", "_token"):
            self.fields[field["name"]] = field["value"]


class Browser:
    def __init__(self, address: str, host: str) -> None:
        """Requests for `host` go to `address`, as they would through an ingress proxy."""
        self.site = f"http://{host}"
        proxy = urllib.request.ProxyHandler({"http": f"http://{address}"})
        self.opener = urllib.request.build_opener(
            proxy, urllib.request.HTTPCookieProcessor()
        )
        #: Where the last request ended, after its redirects.
        self.url = ""
        self.headers: dict[str, str] = {}

    def get(self, path: str, form: dict[str, str] | None = None) -> str:
        data = None if form is None else urllib.parse.urlencode(form).encode()
        try:
            with self.opener.open(self.site + path, data, timeout=20) as reply:
                self.url, self.headers = reply.url, dict(reply.headers)
                return reply.read().decode()
        except (OSError, HTTPException) as error:
            raise Unavailable(f"{path}: {error}") from error

    def submit(self, path: str, form: dict[str, str], to: str | None = None) -> str:
        """Sends the form of a page, with the hidden token that guards it."""
        page = self.get(path)
        tokens = Tokens(page).fields
        assert tokens, f"no form in {page}"
        return self.get(to or path, tokens | form)
