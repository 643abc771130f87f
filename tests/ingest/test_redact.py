import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import secret_samples as samples
from palace.core.text import shorten
from palace.ingest.redact import MARK, redact

SESSIONS = Path(__file__).parents[1] / "fixtures/sessions"
SECRETS = samples.SECRETS + samples.LATER_SECRETS
LOOK_ALIKES = samples.LOOK_ALIKES + samples.LATER_LOOK_ALIKES


@pytest.mark.parametrize(
    ("templates", "known"),
    [(SECRETS, samples.KNOWN_MISSES), (LOOK_ALIKES, samples.KNOWN_FALSE_ALARMS)],
    ids=["secrets go", "look-alikes stay"],
)
def test_only_the_known_cases_are_wrong(templates, known):
    wrong = [template for template in templates if not samples.sample(template).handled()]
    assert [template for template in wrong if not template.startswith(known)] == []
    assert len(wrong) == len(known)


@pytest.mark.parametrize(
    "template",
    [
        "export API_KEY=«‹a32›» # for staging",
        "postgres://edge:«p@ss-w0rd»@db.example.com:5432/edge",
        '{"password": "«one1\\"quote»", "user": "ann"}',
        "https://example.com/?token=«‹a32›»&page=2",
        "connect(password=«hunter22»)",
        "Authorization: Bearer «‹a40›»",
        "Cookie: theme=dark; sid=«‹a32›»; lang=en",
        "İstanbul \ud800 \0: the password is «hunter22».",
        "SECRET=«‹a5000›» next",
        samples.numbered(samples.pem("RSA PRIVATE KEY"), "{:4}\t"),
        samples.pem("PRIVATE KEY", "\\n") + "\n" + samples.pem("CERTIFICATE", secret=False),
        samples.pem("PRIVATE KEY", end=False) + "\nIt failed at commit ‹h40›.",
    ],
    ids=lambda template: ascii(template[:24]),
)
def test_the_secret_goes_and_nothing_else(template):
    text, secrets = samples.sample(template)[1:]
    assert redact(text) == re.sub("|".join(map(re.escape, secrets)), MARK, text)


def test_a_key_that_was_cut_in_the_middle_goes():
    key = samples.sample(samples.pem("PRIVATE KEY").replace("«‹b64›»\n", "«‹b64›»\n" * 10))
    result = redact(shorten(key.text, 900))
    assert "characters cut" in result
    assert not any(line[:8] in result or line[-8:] in result for line in key.secrets)


def test_the_secrets_in_a_recorded_session_go(home):
    store = json.loads((SESSIONS / "expected.json").read_text())["stores"]["opencode/opencode.db"]
    secrets = [secret for session in store["sessions"] for secret in session.get("fake_secrets", [])]
    with closing(sqlite3.connect(shutil.copyfile(SESSIONS / "opencode/opencode.db", home / "copy.db"))) as db:
        rows = [data for (data,) in db.execute("SELECT data FROM part")]
    for text in ("\n".join(rows), "\n".join(json.loads(row).get("text", "") for row in rows)):
        assert [(secret in text, secret in redact(text)) for secret in secrets] == [(True, False)] * 3
        assert "@db.example.com/edge" in redact(text)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"ACME-(\d+)", "see ACME-42.", f"see {MARK}."),
        (r"[A-Z]{4}", "PASSWORD=hunter22", f"{MARK}={MARK}"),
        (r"(?s)<a>.*</a>", "<a>\r\n\nb</a> c", f"{MARK}\r\n\n{MARK} c"),
        (r"x*", "abc", "abc"),
    ],
)
def test_the_users_own_patterns(pattern, text, expected):
    assert redact(text, [re.compile(pattern)]) == expected


WHOLE = st.sampled_from([samples.sample(template).text for template in SECRETS + LOOK_ALIKES])
PIECES = st.builds(lambda text, cut: text[cut], WHOLE, st.slices(80).map(lambda cut: slice(cut.start, cut.stop)))
GLUE = st.sampled_from([MARK, "\n", "\r\n", "\f", "\u2028", " ", '"', "=", "\\n", "@"]) | st.text(max_size=3)
TEXTS = st.lists(WHOLE | PIECES | GLUE, max_size=8).map("".join)
OWN = st.sampled_from([r"\d+", "RED", r"\]\s*.", r"\b[a-z]", r"(?m)^.", r"\s", r"(?<=\]).", "a?"]).map(re.compile)


@settings(max_examples=300)
@given(TEXTS, st.lists(OWN, max_size=2))
def test_lines_stay_and_a_second_call_changes_nothing(text, extra):
    once = redact(text, extra)
    assert (once.count("\n"), len(once.splitlines())) == (text.count("\n"), len(text.splitlines()))
    assert redact(once, extra) == once


@given(TEXTS, st.sampled_from(samples.TOKENS).map(samples.sample), TEXTS)
def test_no_neighbour_shields_a_token(before, token, after):
    assert token.text not in redact(f"{before} {token.text} {after}")


HOSTILE = """
import re, resource, time
from palace.ingest.redact import MARK
from palace.ingest.redact import redact

line = "aB3" * 20
for start, unit in [
    *(("", unit) for unit in ("a", "sk-", "eyJ", "eyJabcdefghijk-", "M-", "key=", "password:")),
    *(("", unit) for unit in ("token_", "://a:", "curl ", "mysql ", "cookie: a=")),
    *(("", unit) for unit in ("-----BEGIN PRIVATE KEY-----", line + "\\n", MARK)),
    *(("password", unit) for unit in (" ", "\\\\", "=a", " for a")),
    *((start, "a.") for start in ("secret='", "x://a:", "@tcp(:", "ghp_", "\\x1b[")),
    ("MHcCAQEE" + line + "\\n1", "+"),
]:
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 8, hard))
    print(repr(start + unit), flush=True)
    redact(start + unit * (200_000 // len(unit)) + "!")
assert redact("a" * 200_000, [re.compile(r"\\ba")]) == MARK
"""


def test_hostile_text_takes_linear_time():
    """Each case has its own cap on CPU time, far above what a linear rule needs."""
    done = subprocess.run([sys.executable, "-c", HOSTILE], capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr)
