"""What must hold for any real site behind its example file."""

import secrets
import socket

from browser import Browser
from lab import HERE, LOOPBACK, Lab

ANALYTICS_COOKIES = ["_ga", "_ga_X1Y2Z3", "_gid", "_fbp"]
TRACKING_PARAMETERS = ["utm_source", "utm_campaign", "fbclid", "gclid", "msclkid"]


class BackendTests:
    """Mixed into a TestCase, which supplies the names below. Each test gets an empty cache."""

    example: str  # The file in conf/.
    pages: list[str]  # Public, each ending in a slash.
    static_file: str
    greeting: str  # What those pages show to a user, with {} for the name.

    @classmethod
    def start_site(cls, lab, listener):
        raise NotImplementedError

    def log_in(self, user):
        """Returns the user's browser."""
        raise NotImplementedError

    def upload(self, browser, content, chunked):
        """Returns the target from which the file can be read back."""
        raise NotImplementedError

    @classmethod
    def setUpClass(cls):
        lab = cls.enterClassContext(Lab())
        # The server inherits its socket, so that nobody can take the port in between.
        with socket.create_server((LOOPBACK, 0)) as listener:
            listener.setblocking(False)
            cls.site_port = listener.getsockname()[1]
            cls.start_site(lab, listener)

    def setUp(self):
        lab = self.enterContext(Lab())
        self.port = lab.start_levee(self.site_port, "--config", HERE.parents[1] / "conf" / self.example)

    def stranger(self, cookies=()):
        return Browser(self.port, cookies)

    def read(self, browser, target):
        page = browser.get(target)
        self.assertEqual(page.status, 200, target)
        return page

    def assert_private(self, target, owners):
        """Each owner's text shows to that browser alone, whether or not a public copy is stored yet."""
        for _ in range(2):
            for browser in [*owners.values(), self.stranger()]:
                page = self.read(browser, target)
                seen = [text for text in owners if text in page.text]
                self.assertEqual(seen, [text for text in owners if owners[text] is browser], target)
        self.assertTrue(page.hit, f"Strangers get {target} from the origin, so this proves nothing.")

    def assert_visitors_hit(self, cookies, parameters):
        hits = []
        for _ in range(20):
            mark = "visitor" + secrets.token_hex(4)
            browser = self.stranger({name: mark for name in cookies})
            query = "&".join(f"{name}={mark}" for name in parameters)
            for path in [*self.pages, self.static_file]:
                page = self.read(browser, f"{path}?{query}" if query else path)
                self.assertNotRegex(page.text, "visitor[0-9a-f]{8}")
                hits.append(page.hit)
        print(f"{sum(hits)} hits in {len(hits)}", end=" ", flush=True)
        self.assertGreaterEqual(sum(hits) / len(hits), 0.9)

    def test_anonymous_visitors_hit(self):
        self.assert_visitors_hit([], [])

    def test_visitors_with_analytics_cookies_hit(self):
        self.assert_visitors_hit(ANALYTICS_COOKIES, [])

    def test_visitors_with_tracking_parameters_hit(self):
        self.assert_visitors_hit([], TRACKING_PARAMETERS)

    def test_visitors_with_both_hit(self):
        self.assert_visitors_hit(ANALYTICS_COOKIES, TRACKING_PARAMETERS)

    def test_a_redirect_keeps_each_visitors_tracking_parameters(self):
        path = self.pages[-1]
        for query in ["?utm_source=a&fbclid=1", "?utm_source=b", "", "?x=1&gclid=2", "?x=1"]:
            redirect = self.stranger().get(path.removesuffix("/") + query)
            self.assertEqual((redirect.status, redirect.location), (301, path + query))

    def test_users_see_only_their_own_pages(self):
        owners = {self.greeting.format(user): self.log_in(user) for user in ["alice", "bob"]}
        for path in self.pages:
            self.assert_private(path, owners)

    def test_users_share_static_files(self):
        first = self.read(self.log_in("alice"), self.static_file)
        second = self.read(self.log_in("bob"), self.static_file)
        self.assertTrue(second.hit)
        self.assertEqual(second.body, first.body)

    def test_uploads_arrive_whole(self):
        alice = self.log_in("alice")
        for chunked in [False, True]:
            for size in [1000, 3_000_000]:  # Levee holds the first in memory and spools the second.
                with self.subTest(chunked=chunked, size=size):
                    content = secrets.token_hex(size // 2).encode()
                    stored = self.read(alice, self.upload(alice, content, chunked))
                    self.assertTrue(stored.body == content, f"{len(stored.body)} bytes came back")
