"""Django under gunicorn, behind conf/django.yaml."""

import unittest

from backend import BackendTests
from lab import HERE

SYSTEM_PYTHON = "/usr/bin/python3"  # The one that sees the distribution's packages.


def token_of(form):
    return {"csrfmiddlewaretoken": form.field("csrfmiddlewaretoken")}


class Django(BackendTests, unittest.TestCase):
    example = "django.yaml"
    pages = ["/", "/news/", "/about/"]
    static_file = "/static/admin/css/base.css"
    greeting = "Hello, {}"

    @classmethod
    def start_site(cls, lab, listener):
        gunicorn = lab.start(
            [SYSTEM_PYTHON, "-B", "-m", "gunicorn", "--preload", "--pythonpath", HERE,
             "--bind", f"fd://{listener.fileno()}", "django_site.wsgi"], pass_fds=[listener.fileno()])
        gunicorn.until(lambda: "Booting worker" in gunicorn.log())

    def submit(self, browser, target, fields):
        answer = browser.post(target, fields | token_of(self.read(browser, target)))
        self.assertEqual(answer.status, 302)

    def log_in(self, user, form="/accounts/login/"):
        browser = self.stranger()
        self.submit(browser, form, {"username": user, "password": f"{user}-password"})
        return browser

    def upload(self, browser, content, chunked):
        form = self.read(browser, "/upload/")
        answer = browser.upload("/upload/", token_of(form), "file", content, chunked)
        self.assertEqual(answer.status, 302)
        return answer.location

    def test_a_view_with_cache_page_keeps_its_lifetime(self):
        self.read(self.stranger(), "/prices/")
        status = self.read(self.stranger(), "/prices/").headers["Cache-Status"]
        self.assertRegex(status, r"hit; ttl=2\d\d;")

    def test_each_visitor_gets_a_form_and_an_answer_of_their_own(self):
        visitors = {name: self.stranger() for name in ["Carol", "Dave"]}
        for name, browser in visitors.items():
            self.submit(browser, "/contact/", {"name": name})
        self.assertNotIn("Thank you", self.read(self.stranger(), "/contact/").text)
        for name, browser in visitors.items():
            self.assertIn(f"Thank you, {name}", self.read(browser, "/contact/").text)
        self.assertNotEqual(*(browser.cookies["csrftoken", "/"] for browser in visitors.values()))

    def test_a_users_file_stays_behind_the_login(self):
        alice = self.log_in("alice")
        target = self.upload(alice, b"private", chunked=False)
        self.assertEqual(self.read(alice, target).text, "private")
        self.assertEqual(self.stranger().get(target).status, 302)

    def test_the_admin_site_works(self):
        alice = self.log_in("alice", form="/admin/login/")
        self.submit(alice, "/admin/auth/group/add/", {"name": "Gardeners"})
        self.assertIn("Gardeners", self.read(alice, "/admin/auth/group/").text)
        self.assertEqual(self.stranger().get("/admin/auth/group/").status, 302)


if __name__ == "__main__":
    unittest.main()
