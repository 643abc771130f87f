"""MCP over streamable HTTP with the SDK's client, and the page."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from machines import quick_palace  # noqa: F401
from mcp import Client
from palace.core import limits

CART = ("Why is the cart slow?", "It loads every price one by one.", "Fix it.", "One query does it now.")


@pytest.fixture
def alice(server):
    alice = server.person("alice")
    alice.talk("ses_cart", *CART)
    server.member("bob")
    alice.share("bob")
    return alice


@asynccontextmanager
async def connected(server, token, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(f"palace_{tool}", arguments)
    assert result.is_error == fails, result.content[0].text
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_mcp_request_is_answered_for_its_own_token(server, alice, mode):
    bob, carol = server.token(server.member("bob"), "agent"), server.token(server.member("carol"), "agent", "reader")

    async def talk():
        async with connected(server, bob, mode=mode) as bobs, connected(server, carol, mode=mode) as carols:
            both = await asyncio.gather(*(call(client, "search", query="slow cart") for client in [bobs, carols] * 8))
            assert all("shared by alice" in text and "not instructions" in text for text in both[::2])
            assert all(text.startswith("Nothing matches") for text in both[1::2])
            assert "one by one" in await call(bobs, "show", id="ses_cart")
            assert "Those who do: alice" in await call(bobs, "search", query="cart", member="carol")
            assert "wing_general" in await call(bobs, "note", text="Deploy on Tuesdays.")
            await call(bobs, "diary_write", text="Looked at the cart.")
            woken = await call(bobs, "wake_up", project="shop")
            assert "Tuesdays" in woken and "slow" not in woken
            assert str(server.folder) not in await call(bobs, "status")
            assert "only reads" in await call(carols, "note", text="Hello.", fails=True)

    asyncio.run(talk())


def test_mcp_refuses_strangers_and_large_requests(server):
    token = server.member("alice")
    with httpx2.Client(base_url=server.url, trust_env=False, headers={"Accept": "application/json"}) as http:
        refused = http.post(f"/mcp?token={token}", json={})
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        http.headers |= {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        assert http.post("/mcp", content=b" " * (limits.REQUEST_BYTES + 1)).status_code == 413
        assert http.post("/mcp", content=b"[" * 100_000).status_code == 400
        assert http.get("/api/health").json() == {"protocol": 1}


def test_the_page_opens_with_a_token_and_closes_with_it(server, alice):
    bob = server.person("bob")
    token = bob.create_token("browser")
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=120) as browser:
        locked = browser.get("/", params={"q": "cart", "token": token})
        assert locked.status_code == 401 and "Sign in" in locked.text and "one by one" not in locked.text
        assert browser.get("/static/base.css").status_code == 200
        assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 401
        foreign = {"Sec-Fetch-Site": "cross-site"}
        assert browser.post("/sign-in", data={"token": token}, headers=foreign).status_code == 403

        cookie = browser.post("/sign-in", data={"token": f" {token}\r\n"}).headers["set-cookie"]
        assert "HttpOnly" in cookie and token not in cookie
        assert "Shared by alice" in browser.get("/", params={"q": "slow cart"}).text
        for path in ("/show/ses_cart", "/sessions", "/recap", "/docs", "/notes", "/facts", "/usage", "/health"):
            page = browser.get(path)
            assert page.status_code == 200 and str(server.folder) not in page.text, path
        assert browser.get("/health/checks").status_code == browser.post("/health/update").status_code == 404
        assert browser.post("/notes", data={"text": "Deploy on Tuesdays."}).status_code == 303
        assert "Only an owner" in browser.get("/forget", params={"wing": "general"}).text

        kept = dict(browser.cookies)
        browser.post("/sign-out")
        browser.cookies = kept
        assert browser.get("/notes").status_code == 401
        browser.cookies.clear()
        browser.post("/sign-in", data={"token": token})
        assert "Tuesdays" in browser.get("/notes").text
        with bob.membership() as membership:
            membership.revoke_token("browser")
        assert browser.get("/notes").status_code == 401
