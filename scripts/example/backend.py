"""The origin: backend.py PORT CONNINFO. Levee may send a flush or an event twice, and it counts once."""

import base64
import json
import re
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg

Database = psycopg.Connection[tuple[Any, ...]]


@dataclass(frozen=True)
class Answer:
    status: int
    body: dict[str, object]
    fields: dict[str, str] = field(default_factory=dict)


NOT_FOUND = Answer(404, {"error": "not found"})


def post_id(text: str) -> int | None:
    """Each post has one spelling, as the filter and the counters go by the text."""
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,17}", text) else None


def read_post(database: Database, id: int | None) -> Answer:
    for title, likes in database.execute("SELECT title, likes FROM posts WHERE id = %s", [id]):
        return Answer(200, {"id": id, "title": title, "likes": likes}, {"Cache-Control": "public, max-age=5"})
    return NOT_FOUND


def create_post(database: Database, title: str) -> Answer:
    """Levee adds the id in Location to its filter."""
    (id,), = database.execute("INSERT INTO posts (title) VALUES (%s) RETURNING id", [title])
    return Answer(201, {"id": id}, {"Location": f"/posts/{id}"})


def apply_flush(database: Database, idempotency_key: str, counts: list[dict[str, Any]]) -> Answer:
    """The key is noted in the same transaction as the deltas, so that both are kept or neither."""
    is_new = any(count["delta"] for count in counts) and database.execute(
        "INSERT INTO flushes VALUES (%s) ON CONFLICT DO NOTHING", [idempotency_key]).rowcount == 1
    totals = []
    # Flushes that lock rows in the same order cannot deadlock.
    for count in sorted(counts, key=lambda count: str(count["key"])):
        id = post_id(count["params"]["id"])
        if is_new and count["delta"]:
            database.execute("UPDATE posts SET likes = likes + %s WHERE id = %s", [count["delta"], id])
        for total, in database.execute("SELECT likes FROM posts WHERE id = %s", [id]):
            totals.append({"key": count["key"], "total": total})
    return Answer(200, {"counts": totals})


def store_events(database: Database, events: list[dict[str, Any]]) -> Answer:
    rows = [(event["id"], body_of(event)) for event in events]
    database.cursor().executemany("INSERT INTO events VALUES (%s, %s) ON CONFLICT DO NOTHING", sorted(rows))
    return Answer(200, {"events": len(rows)})


def body_of(event: dict[str, Any]) -> bytes:
    return base64.b64decode(event["body_base64"]) if "body_base64" in event else str(event["body"]).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    conninfo: str

    def route(self, database: Database, body: bytes) -> Answer:
        match self.command, self.path.partition("?")[0].split("/")[1:]:
            case "GET" | "HEAD", ["posts", id]:
                return read_post(database, post_id(id))
            case "POST", ["posts"]:
                return create_post(database, json.loads(body)["title"])
            case "POST", ["internal", "likes"]:
                return apply_flush(database, self.headers["Idempotency-Key"], json.loads(body)["counts"])
            case "POST", ["internal", "events"]:
                return store_events(database, [json.loads(line) for line in body.splitlines()])
        return NOT_FOUND

    def serve(self) -> None:
        try:
            request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            # One transaction, committed before the answer leaves. A real site takes this from a pool.
            with psycopg.connect(self.conninfo) as database:
                answer = self.route(database, request_body)
        except (ValueError, LookupError, TypeError, psycopg.DataError, psycopg.IntegrityError) as error:
            answer = Answer(400, {"error": repr(error)})  # To Levee, 400 says that nothing was applied.
        except psycopg.OperationalError:
            answer = Answer(503, {"error": "the database is away"})

        body = json.dumps(answer.body).encode() + b"\n"
        self.send_response(answer.status)
        fields = {"Content-Type": "application/json", "Content-Length": str(len(body))} | answer.fields
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = serve


if __name__ == "__main__":
    port, Handler.conninfo = sys.argv[1:]
    ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
