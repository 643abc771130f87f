"""The config, dates and names, as people type them."""

import resource
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace.core import config, dates, paths
from palace.core.errors import PalaceError, UsageError
from palace.core.text import file_name, printable, shorten
from support import configure, mine_docs, run, write


def load(text):
    return config.load(write(paths.config_file(), text), config.Config)


@pytest.mark.parametrize(
    "text",
    [
        "vectors: exact\nredact: false\nredact_patterns: [a]\n",
        "\ufeff# mine\r\n\r\nVectors: Exact\r\nredact: no\r\nredact-patterns: a\r\nmodel:\r\n",
        "vectors: exact\nredact: 'false'\nredact_patterns:\n  - a".encode("utf-16"),
    ],
)
def test_a_config_saved_another_way_means_the_same(text):
    assert load(text) == config.Config(vectors="exact", redact=False, redact_patterns=("a",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vector: exact", "Did you mean `vectors`"),
        ("vectors: fast", "vectors"),
        ("a: [", "line 1"),
        ("- a", "key: value"),
        ("redact: true\nredact: false", "twice"),
        ("redact_patterns: ['(']", "no regular expression"),
        ("exclude_folders: [private]", "must start with"),
        ("chroma: {url: 'http://h', tenat: x}", "tenat"),
        ("model: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (b"model: caf\xe9", "not valid YAML"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(text, cause):
    with pytest.raises(PalaceError, match=cause):
        load(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30)),
            "aliases",
        ),
        ("rooms: &r [*r]", "aliases"),
        ("rooms: " + "[" * 5000, "nested"),
        ("#" * 300_000, "kB"),
    ],
    ids=["bomb", "loop", "depth", "size"],
)
def test_a_config_past_a_limit_is_refused_under_a_cap(text, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))

    write(paths.config_file(), text)
    assert cause in run("palace", "status", code=1, preexec_fn=cap).stderr


def test_the_palace_is_chosen_by_flag_then_variable_then_xdg(tmp_path):
    def chosen(*arguments, **env):
        return run("palace", *arguments, env={name: str(tmp_path / value) for name, value in env.items()}).stdout

    assert chosen("status", XDG_DATA_HOME="x").startswith(f"{tmp_path}/x/palace:")
    assert chosen("status", XDG_DATA_HOME="x", PALACE_HOME="h").startswith(f"{tmp_path}/h:")
    assert chosen("status", f"--palace={tmp_path}/f", PALACE_HOME="h").startswith(f"{tmp_path}/f:")


def test_no_network_on_first_use_is_explained_and_later_use_needs_none(tmp_path):
    configure()
    folder = write(tmp_path / "docs/a.md", "A quokka.").parent
    offline = {"HF_HUB_OFFLINE": "1"}
    done = run("palace-docs", folder, code=1, env=offline | {"HF_HOME": str(tmp_path / "empty")})
    assert "Connect to the internet once" in done.stderr
    assert mine_docs(folder).counts["new"] == 1
    assert "quokka" in run("palace", "search", "marsupial", env=offline).stdout


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-20",
        "2026/4/20",
        " 20 April 2026",
        "Apr 20th, 2026",
        "20-APR-2026",
        "20260420",
        date(2026, 4, 20),
    ],
)
def test_a_day_in_any_spelling(text):
    start, end = dates.period(text)
    assert (start.astimezone().replace(tzinfo=None), end - start) == (datetime(2026, 4, 20), timedelta(1))


def test_relative_dates_months_and_moments():
    assert dates.day("Yesterday") == date.today() - timedelta(1)
    assert round((dates.now() - dates.period("7d")[0]) / timedelta(1)) == 7
    assert dates.period("2 weeks ago")[0] < dates.period("13d")[0]
    assert dates.period("2024-02")[1] == dates.period("2024-03-01")[0]
    assert dates.period("2026-04-20T10:00+02:00")[0] == datetime(2026, 4, 20, 8, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("03/04/2026", "day-first"), ("2026-02-30", "not a date"), ("9" * 30 + "d", "not a date")],
)
def test_an_ambiguous_or_impossible_date_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        dates.period(text)


@given(st.text(st.characters() | st.sampled_from("./\\\0\ud800")))
def test_any_text_makes_one_harmless_file_name(text):
    name = file_name(text)
    assert name and not name.startswith((".", "-")) and not set(name) & set("/\\\0") and len(name.encode()) < 100


@given(st.text(st.characters() | st.sampled_from("\x1b\x9b\r\x07\u202e")))
def test_printed_text_has_nothing_that_a_terminal_obeys(text):
    assert not set(printable(text)) & set("\x1b\x9b\r\x07\u202e")


@given(st.text("ab \n", min_size=150), st.integers(2, 40))
def test_shortening_keeps_to_the_limit_and_is_stable(text, times):
    short = shorten(text * times, 400)
    assert len(short) <= 400 and shorten(short, 400) == short
