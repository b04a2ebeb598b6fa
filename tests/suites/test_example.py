"""scripts/example: PostgreSQL and its backend, behind conf/likes.yaml."""

import http.client
import json
import os
import re
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from lab import LOOPBACK, ROOT, Lab, expect_clean_exit, run


def ask(port, method, target, body=None, fields=None):
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request(method, target, body, fields or {})
        answer = connection.getresponse()
        answer.body = answer.read()
        return answer


class Example(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        lab = cls.enterClassContext(Lab())
        cls.example = lab.start(
            [sys.executable, "-B", "-m", "example", "--levee", os.environ["LEVEE_BINARY"],
             "--port=0", "--admin-port=0"], {"PYTHONPATH": str(ROOT / "scripts")})
        lab.callback(expect_clean_exit, cls.example)
        cls.port = cls.example.logged_port()
        cls.conninfo = cls.example.until(lambda: re.search(r'psql "(.*?)"', cls.example.log()))[1]
        cls.backend = int(re.search(r"backend is at http://.*:(\d+)", cls.example.log())[1])

    def query(self, sql):
        return run(["psql", "--no-psqlrc", "--no-align", "--tuples-only", "-c", sql, self.conninfo]).split()

    def await_rows(self, sql, rows):
        self.example.until(lambda: self.query(sql) == rows)

    def flush(self, key, deltas):
        counts = [{"key": f"/posts/{id}/likes", "params": {"id": id}, "delta": delta}
                  for id, delta in deltas.items()]
        body = json.dumps({"counts": counts})
        return ask(self.backend, "POST", "/internal/likes", body, {"Idempotency-Key": key})

    def test_a_post_is_served_and_an_absent_one_is_filtered(self):
        self.assertEqual(json.loads(ask(self.port, "GET", "/posts/1").body)["title"], "Post 1")
        absent = ask(self.port, "GET", "/posts/1000")
        self.assertEqual(absent.status, 404)
        self.assertIn("absent_id", absent.headers["Cache-Status"])

    def test_a_new_post_can_be_read_at_once(self):
        location = ask(self.port, "POST", "/posts", '{"title": "New"}').headers["Location"]
        self.assertEqual(json.loads(ask(self.port, "GET", location).body)["title"], "New")

    def test_every_like_reaches_the_row(self):
        with ThreadPoolExecutor(8) as pool:
            statuses = list(pool.map(lambda _: ask(self.port, "POST", "/posts/2/likes").status, range(200)))
        self.assertEqual(statuses, [202] * 200)
        self.await_rows("SELECT likes FROM posts WHERE id = 2", ["200"])
        self.example.until(lambda: json.loads(ask(self.port, "GET", "/posts/2/likes").body) == {"count": 200})

    def test_every_event_is_stored(self):
        for body in (b"text", b"\xff\x00"):
            self.assertEqual(ask(self.port, "POST", "/events", body).status, 202)
        self.await_rows("SELECT encode(body, 'hex') FROM events WHERE id <> 'twice' ORDER BY body",
                        ["74657874", "ff00"])

    def test_an_event_that_comes_twice_is_stored_once(self):
        for _ in range(2):
            answer = ask(self.backend, "POST", "/internal/events", '{"id": "twice", "body": ""}\n')
            self.assertEqual(answer.status, 200)
        self.assertEqual(self.query("SELECT count(*) FROM events WHERE id = 'twice'"), ["1"])

    def test_a_flush_counts_once_however_often_it_comes(self):
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda _: self.flush("again", {"3": 5, "1000": 1, "x": 1}), range(4)))
        for answer in answers:
            self.assertEqual(json.loads(answer.body), {"counts": [{"key": "/posts/3/likes", "total": 5}]})

    def test_a_flush_that_fails_halfway_leaves_nothing(self):
        self.assertEqual(self.flush("halfway", {"4": 1, "5": 2**70}).status, 400)
        self.assertEqual(self.query("SELECT likes FROM posts WHERE id = 4"), ["0"])
        self.assertEqual(self.query("SELECT 1 FROM flushes WHERE idempotency_key = 'halfway'"), [])


if __name__ == "__main__":
    unittest.main()
