"""Each format's headings, by its own rules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linear import assert_linear
from palace.ingest.headings import MARKUP, sections

NAMES = [f"a{suffix}" for suffix in ".md .mdx .rst .adoc .org .wiki .rdoc .textile .pod .txt".split()]


def trails(name, text):
    return [" > ".join(trail) for _, _, trail in sections(name, text)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.MD", "   # One ##\nx\n## C# {#c}\nx\n#hashtag\n####### seven\n", ["One", "One > C#"]),
        ("a.md", "#\xa0One\nx", ["One"]),
        ("a.mkd", "One\n=\nx\n\nTwo\nlines\n--\nx\n", ["One", "One > Two lines"]),
        ("a.md", "# One\nx\n***\n- item\n---\n\n> # quoted\n\n    # code\n\n<!--\n# old\n-->\n", ["One"]),
        ("a.md", "# One\nx\n~~~\n# code\n~~~\n\na | b\n--|--\n1 | 2\n---\n", ["One"]),
        ("a.md", "---\ntitle: x\n# comment\n---\n# One\nx", ["", "One"]),
        ("a.md", "+++\n# comment\n+++\n# One\nx", ["", "One"]),
        ("a.mdx", "<Tabs>\n    ## One\n    x\n</Tabs>\n", ["", "One"]),
        ("a.rst", "===\nOne\n===\nx\n\nTwo\n===\nx\n\nGo\n''\nx\n", ["One", "One > Two", "One > Two > Go"]),
        ("a.rst", "=====\n One\n=====\nTwo\n+++\nx\n\nThree\n+++++\nx", ["One > Two", "One > Three"]),
        ("a.rst", "One\n===\n# comment\n\nA long line\n---\n\nsaid\nmore\n----\n\n----\n\n  In\n  --\n", ["One"]),
        ("a.rst.txt", "税\n==\nx\n\n消費税\n---\nx\n", ["税"]),
        ("a.asc", "= One\n:toc:\n\n[[two]]\n== Two ==\nx\n\n### Three\nx", ["One", "One > Two", "One > Two > Three"]),
        ("a.adoc", "== One\n\n----\n== code\n-----\n\n== code\n----\n\n////\n== old\n////\nx\n== said\n", ["One"]),
        ("a.ad", "Title\n=====\nx\n\nPart\n----\nx\n\nAn example\n====\n\n== in\n====\n", ["Title", "Title > Part"]),
        ("a.org", "* One :work:a:\n```\n*bold*\n # x\n******** Deep\nx\n", ["One", "One > Deep"]),
        ("a.wiki", "==One==\nx\n= not one\n=== Two ===\nx", ["One", "One > Two"]),
        ("a.rdoc", "= One\nx\n=begin\n== Two\nx", ["One", "One > Two"]),
        ("a.textile", "h1. One\n\nx\n\nh2(#two). Two\n\nx", ["One", "One > Two"]),
        ("a.pod", "=head1 One\n\n=over\n\n=head2 Two\n\nx", ["One", "One > Two"]),
        ("NEWS", "One\n===\nx\n## Two\nx\n```\n# code\n```\n", ["One", "One > Two"]),
        ("a.yaml", "# comment\na: 1\n---\nb: 2\n", [""]),
    ],
)
def test_headings_follow_their_formats_rules(name, text, expected):
    assert trails(name, text) == expected


PIECES = ["\n", "\n\n", "\r", "Word", " ", "# ", "== ", "* ", "====", "----", "```", "---\n", "h1. ", "=head1 ", "\0"]


@given(st.sampled_from([*MARKUP, ".txt"]), st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_sections_hold_the_whole_text_once(suffix, text):
    assert "".join(text[start:end] for start, end, _ in sections(f"a{suffix}", text)) == text


@pytest.mark.parametrize("name", NAMES)
def test_hostile_text_takes_linear_time(name):
    for unit in ("=", "= ", "# a\n", "[a\n", "> ", "a\n====\n", "* :a", "a::[", "# {#", "a|b\n", "<a\n"):
        assert_linear(lambda text: trails(name, text), lambda size, unit=unit: unit * (size // len(unit)), size=18_000)
