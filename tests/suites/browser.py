"""A visitor who keeps cookies, fills in forms and accepts gzip."""

import contextlib
import gzip
import http.client
import http.cookies
import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from lab import LOOPBACK, PATIENCE

HOST = "site.test"  # Only ever a Host header: every connection goes to loopback.


@dataclass
class Page:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def hit(self):
        return "hit" in self.headers["Cache-Status"].split("; ")

    @property
    def location(self):
        return target_of(self.headers["Location"])

    def field(self, name):
        """The value of a form's input."""
        return re.search(rf'name="{name}" value="([^"]*)"', self.text)[1]


def target_of(url):
    parts = urlsplit(url)
    assert parts.netloc in ("", HOST), f"{url} leaves the site"
    return parts._replace(scheme="", netloc="", fragment="").geturl()


class Browser:
    def __init__(self, port, cookies=()):
        self.port = port
        self.cookies = {(name, "/"): value for name, value in dict(cookies).items()}  # By name and path.

    def get(self, target):
        return self._request("GET", target)

    def post(self, target, fields):
        return self._request("POST", target, urlencode(fields), "application/x-www-form-urlencoded")

    def upload(self, target, fields, name, content, chunked):
        """Posts a form whose input `name` holds a file."""
        boundary = secrets.token_hex()
        opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
        pieces = [f'{opening}"{key}"\r\n\r\n{value}\r\n'.encode() for key, value in fields.items()]
        pieces += [f'{opening}"{name}"; filename="notes.txt"\r\n\r\n'.encode(), content,
                   f"\r\n--{boundary}--\r\n".encode()]
        body = iter(pieces) if chunked else b"".join(pieces)
        return self._request("POST", target, body, f"multipart/form-data; boundary={boundary}")

    def _request(self, method, target, body=None, content_type=None):
        headers = {"Host": HOST, "Accept-Encoding": "gzip"}
        if content_type:
            headers["Content-Type"] = content_type
        due = [f"{name}={value}" for (name, path), value in self.cookies.items() if target.startswith(path)]
        if due:
            headers["Cookie"] = "; ".join(due)
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.port, PATIENCE)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            content = response.read()
        for line in response.headers.get_all("Set-Cookie", []):
            self._keep_cookie(line)
        if response.headers["Content-Encoding"] == "gzip":
            content = gzip.decompress(content)
        return Page(response.status, response.headers, content)

    def _keep_cookie(self, line):
        for name, cookie in http.cookies.SimpleCookie(line).items():
            if cookie["max-age"] == "0":
                self.cookies.pop((name, cookie["path"]), None)
            else:
                self.cookies[name, cookie["path"]] = cookie.coded_value
