"""A tab of headless Chromium, driven by the DevTools protocol over a pair of pipes."""

import itertools
import json
import os

from lab import LOOPBACK

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--no-proxy-server",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Tab:
    def __init__(self, lab, url, *flags):
        (commands, ours_out), (ours_in, answers) = os.pipe(), os.pipe()
        self._commands = lab.enter_context(open(ours_out, "wb", buffering=0))
        self._answers = lab.enter_context(open(ours_in, "rb"))
        self.process = lab.start(
            ["bash", "-c", f'exec chromium "$@" 3<&{commands} 4>&{answers}', "chromium", *FLAGS, *flags,
             f"--user-data-dir={lab.folder / 'browser'}"], pass_fds=(commands, answers))
        os.close(commands)
        os.close(answers)
        self._ids, self._session = itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.navigate", url=url)

    def call(self, method, **params):
        number = next(self._ids)
        command = {"id": number, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        while (answer := self._next_message()).get("id") != number:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def _next_message(self):
        text = bytearray()
        while (byte := self._answers.read(1)) != b"\0":
            assert byte, f"Chromium has ended:\n{self.process.log()}"
            text += byte
        return json.loads(text)

    def evaluate(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText ?? ''")

    def await_text(self, selector, part):
        self.process.until(lambda: part in self.text(selector))

    def submit(self, selector, text):
        """Types into an input, and clicks the button of its form."""
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        self.call("Input.insertText", text=text)
        self.evaluate("document.activeElement.form.querySelector('button').click()")
