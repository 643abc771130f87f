"""`palace web` as a command: who gets in, and what it does with a port, a browser and an empty palace."""

import os
import socket
import time
from urllib.parse import urlsplit

import httpx2
import pytest
from served import served

from palace import Palace
from palace.core import paths
from palace.web.app import HOST_SCREENS, SCREENS
from support import run, write


def bare(method, address, **options):
    return httpx2.request(method, address, trust_env=False, timeout=120, **options)


def test_the_link_turns_its_key_into_a_cookie_under_a_random_path(site):
    link, answer = urlsplit(site.link), bare("GET", site.link)
    cookie = answer.headers["set-cookie"].split("; ")
    assert link.hostname == "127.0.0.1" and len(link.path) > 16
    assert answer.status_code == 303 and answer.headers["location"] == link.path
    assert {"HttpOnly", "SameSite=strict", f"Path={link.path.rstrip('/')}"} <= set(cookie)


def test_without_the_key_nothing_is_shown_and_the_path_is_not_told(site):
    wrong_cookie = {"Cookie": f"palace-{urlsplit(site.link).port}=wrong"}
    routes = [key.replace("{id}", "long").split() for key in (*SCREENS, *HOST_SCREENS, "GET /static/page.js")]
    with httpx2.Client(trust_env=False) as stranger:
        answers = [stranger.request(method, site.base + path) for method, path in routes]
        answers += [stranger.get(f"{site.base}/?key={key}", headers=wrong_cookie) for key in ("", "wrong", "ü")]
        answers.append(stranger.get(site.origin))
    for answer in answers:
        assert answer.status_code == 403 and answer.text.startswith("This page is private.")
        assert not {"location", "set-cookie"} & set(answer.headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_key(site, client, headers):
    assert client.get("/sessions").status_code == 200
    assert client.get("/sessions", headers=headers).status_code == 403
    assert bare("GET", site.link, headers=headers).status_code == 403


def test_a_form_from_another_port_changes_nothing(client):
    answer = client.post("/notes", data={"text": "Planted."}, headers={"Sec-Fetch-Site": "same-site"})
    with Palace() as palace:
        assert answer.status_code == 403 and "Planted." not in [note.text for note in palace.notes()]


def test_every_answer_has_the_policy_and_no_screen_is_cached(site, client):
    screens = [client.get(path) for path in ("/", "/show/long", "/show/nothing", "/nowhere")]
    for answer in [*screens, client.get("/static/page.js"), bare("GET", site.origin)]:
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
    assert {answer.headers["cache-control"] for answer in screens} == {"no-store"}


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: it is in use" in run("palace", "web", "--port", port, code=1).stderr


def test_a_restart_keeps_bookmarks_but_not_the_key_and_the_browser_gets_a_key_that_works_once(home):
    with served() as first:
        client = first.client()
        assert all(client.get(key.split()[1]).is_success for key in SCREENS if key[0] == "G" and "{" not in key)
        assert "Your palace is empty" in client.get("/?q=anything").text
    assert not paths.palace_home().exists()

    opened = home / "opened"
    browser = write(home / "browser", f'#!/bin/sh\necho "$1" > {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o755)
    port = str(urlsplit(first.link).port)
    with served("--port", port, env=os.environ | {"BROWSER": str(browser)}) as second:
        assert second.base == first.base and client.get("/").status_code == 403
        for _ in range(1200):
            if not opened.exists():
                time.sleep(0.05)
        given = opened.read_text().strip()
        assert [bare("GET", link).status_code for link in (given, given, second.link)] == [303, 403, 303]
