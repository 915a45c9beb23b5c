"""Shows a page in headless Chromium, with no network."""

import html
import json
import re
import shutil
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]

PROBE = """<script>
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((each) => each.textContent.trim());
const settle = () => new Promise((done) => setTimeout(done, 2000));
(async () => { await settle(); STEPS })().catch((error) => problems.push(String(error)))
  .then((answer) => { document.body.innerHTML = "<pre id=answer></pre>";
                      $("#answer").textContent = JSON.stringify({ answer, problems }); });
</script>"""
WATCH = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
</script>"""


def run_in_page(page, steps):
    """Runs some JavaScript in the page, and returns what that returns."""
    content = page.read_text("utf-8").replace("<body>", "<body>" + WATCH, 1)
    page.write_text(content + PROBE.replace("STEPS", steps), "utf-8")
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        f"--user-data-dir={page.parent}/browser",
    ]
    flags += ["--window-size=1200,900", "--virtual-time-budget=30000", "--dump-dom"]
    words = [CHROMIUM, *flags, *OFFLINE, page.as_uri()]
    dom = subprocess.run(words, capture_output=True, check=True, timeout=180).stdout.decode()
    result = json.loads(html.unescape(re.search('<pre id="answer">(.*?)</pre>', dom, re.DOTALL)[1]))
    assert not result["problems"]
    return result["answer"]
