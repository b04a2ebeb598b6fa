"""An origin's name, through the real resolver. The proxy has a mount namespace with its own /etc/hosts."""

import itertools
import os
import unittest

from browser import Browser
from lab import Lab
from origin import Origin

WITH_OWN_NAMES = 'mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$@"'


class Names(unittest.TestCase):
    def test_the_proxy_starts_before_the_name_resolves_and_follows_it(self):
        with Lab() as lab:
            first = Origin(lab, "127.0.0.2")
            second = Origin(lab, "127.0.0.3", first.port)
            hosts = lab.folder / "hosts"
            hosts.write_text("")
            (lab.folder / "nsswitch.conf").write_text("hosts: files\n")
            program = ["unshare", "--map-root-user", "--mount", "sh", "-c", WITH_OWN_NAMES, "sh",
                       os.environ["LEVEE_BINARY"]]
            visitor = Browser(lab.start_levee(first.port, origin_host="app.test", program=program))
            pages = (visitor.get(f"/{number}") for number in itertools.count())

            self.assertEqual(next(pages).status, 502)
            lab.levee.until(lambda: "its name does not resolve" in lab.levee.log())

            hosts.write_text(f"{first.host} app.test\n")
            lab.levee.until(lambda: next(pages).text == first.host)

            def has_moved():
                page = next(pages)
                self.assertEqual(page.status, 200)
                return page.text == second.host

            hosts.write_text(f"{second.host} app.test\n")
            lab.levee.until(has_moved)


if __name__ == "__main__":
    unittest.main()
