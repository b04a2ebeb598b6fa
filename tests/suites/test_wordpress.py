"""WordPress with MariaDB, PHP and nginx, behind conf/wordpress.yaml."""

import getpass
import json
import re
import shutil
import unittest

from backend import BackendTests
from browser import target_of
from lab import HERE, run

FILES = HERE / "wordpress"


def start_database(lab):
    socket = lab.folder / "database.sock"
    options = ["--no-defaults", f"--datadir={lab.folder}/database", f"--user={getpass.getuser()}",
               "--innodb-log-file-size=8M"]
    run(["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-name-resolve"])
    database = lab.start(["mariadbd", *options, "--skip-networking", f"--socket={socket}"])
    database.until(lambda: "ready for connections" in database.log())


def install_wordpress(lab):
    site = lab.folder / "site"
    shutil.copytree("/usr/share/wordpress", site, ignore=shutil.ignore_patterns(".htaccess"))
    for name in ["wp-config.php", "install.php"]:
        shutil.copy(FILES / name, site)
    run(["php", site / "install.php"])


def start_web_server(lab, listener):
    socket = lab.folder / "php.sock"
    php = lab.start(["php-cgi", "-b", socket, "-d", "upload_max_filesize=8M"], {"PHP_FCGI_MAX_REQUESTS": "0"})
    php.until(socket.exists)

    settings = (FILES / "nginx.conf").read_text()
    settings = settings.replace("@PORT@", str(listener.getsockname()[1])).replace("@FOLDER@", str(lab.folder))
    (lab.folder / "nginx.conf").write_text(settings)
    nginx = lab.start(["nginx", "-p", lab.folder, "-c", "nginx.conf", "-e", "stderr"],
                      {"NGINX": f"{listener.fileno()};"}, pass_fds=[listener.fileno()])
    nginx.until((lab.folder / "nginx.pid").exists)


class WordPress(BackendTests, unittest.TestCase):
    example = "wordpress.yaml"
    pages = ["/", "/category/uncategorized/", "/sample-page/", "/hello-world/"]
    static_file = "/wp-includes/css/dashicons.min.css"
    greeting = 'Howdy, <span class="display-name">{}'

    @classmethod
    def start_site(cls, lab, listener):
        start_database(lab)
        install_wordpress(lab)
        start_web_server(lab, listener)

    def log_in(self, user):
        browser = self.stranger()
        self.read(browser, "/wp-login.php")
        answer = browser.post("/wp-login.php", {"log": user, "pwd": f"{user}-password", "testcookie": 1})
        self.assertEqual(answer.status, 302)
        return browser

    def upload(self, browser, content, chunked):
        nonce = self.read(browser, "/wp-admin/media-new.php").field("_wpnonce")
        fields = {"action": "upload-attachment", "_wpnonce": nonce}
        answer = browser.upload("/wp-admin/async-upload.php", fields, "async-upload", content, chunked)
        return target_of(json.loads(answer.body)["data"]["url"])

    def test_a_commenters_address_and_pending_comment_stay_theirs(self):
        carol = self.stranger()
        answer = carol.post("/wp-comments-post.php", {
            "comment_post_ID": 1, "author": "Carol", "email": "carol@site.test",
            "comment": "Not yet approved", "wp-comment-cookies-consent": "yes"})
        self.assertEqual(answer.status, 302)
        self.assert_private(answer.location, {"carol@site.test": carol, "Not yet approved": carol})

    def test_a_protected_post_opens_only_with_its_password(self):
        reader = self.stranger()
        reader.post("/wp-login.php?action=postpass", {"post_password": "sesame"})
        self.assert_private("/locked/", {"The key is under the mat.": reader})

    def test_a_user_who_logs_out_hits_again(self):
        self.read(self.stranger(), "/")
        alice = self.log_in("alice")
        nonce = re.search(r"action=logout&[^'\"]*_wpnonce=(\w+)", self.read(alice, "/wp-admin/").text)[1]
        self.assertEqual(alice.get(f"/wp-login.php?action=logout&_wpnonce={nonce}").status, 302)
        self.assertTrue(self.read(alice, "/").hit)

    def test_scripts_among_the_static_files_are_not_cached(self):
        for _ in range(2):
            self.assertFalse(self.read(self.stranger(), "/wp-content/plugins/index.php").hit)


if __name__ == "__main__":
    unittest.main()
