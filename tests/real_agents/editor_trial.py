"""The command line of an agent that also lives in editors, from `palace setup` to a searchable session."""

import json
import os
import socket
import sys

from agent_trial import HOME, NOTE, PALACE, run, session_texts, write
from scripted_model import FIRST_PROMPT, LAST_PROMPT, LAST_REPLY, serve

from palace_wrappers.agents import spec, stores_of

# Each points its agent at the scripted model, and returns the command that takes a prompt with no terminal.


def cline(url):
    run("cline", "auth", "--provider", "anthropic", "--apikey", "none", "--modelid", "scripted")
    name = ".cline/data/settings/providers.json"
    settings = json.loads((HOME / name).read_text())
    settings["providers"]["anthropic"]["settings"]["baseUrl"] = f"{url}/v1"
    write(name, settings)
    return ["cline", "--act"]


def kilo(url):
    provider = {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": f"{url}/v1", "apiKey": "none"},
        "models": {"scripted": {"name": "scripted"}},
    }
    write(".config/kilo/kilo.json", {"model": "local/scripted", "provider": {"local": provider}})
    os.environ.update(KILO_DISABLE_MODELS_FETCH="1", KILO_DISABLE_AUTOUPDATE="1", NPM_CONFIG_OFFLINE="true")
    return ["kilo", "run"]


def cn(url):
    model = (
        f"  - name: scripted\n    provider: anthropic\n    model: scripted\n    apiKey: none\n    apiBase: {url}/v1/\n"
    )
    write(".continue/config.yaml", f"name: mine\nversion: 1.0.0\nschema: v1\nmodels:\n{model}")
    return ["cn", "--auto", "--print"]


CLIENTS = {"cline": cline, "kilo": kilo, "continue": cn}


def read(agent):
    """The sessions, in which the reader must know every record."""
    found = [entry.read() for store in stores_of(agent) for entry in spec(agent).entries(store, sys.exit)]
    assert [session.unknown for session in found if session and session.unknown] == []
    return sorted(filter(None, found), key=lambda session: session.updated)


def trial(agent, url, requests):
    os.chdir(HOME / "project")
    run(PALACE, "note", NOTE)
    program, *options = CLIENTS[agent](url)
    run(PALACE, "setup", agent)

    run(program, *options, FIRST_PROMPT)
    write("requests.json", requests)
    sent = [json.dumps(request) for request in requests if request.get("tools")]
    assert "palace-feed" in sent[0], "the skills were not offered"
    assert any(NOTE in request for request in sent[1:]), "palace_search gave no hit"

    (session,) = read(agent)
    assert (session.cwd, session.turns[0].text) == (str(HOME / "project"), FIRST_PROMPT)
    assert session.calls
    if agent != "cline":  # it resumes only on a terminal
        _, *reopen = spec(agent).resume(session.id)
        run(program, *options, *reopen, LAST_PROMPT)
        assert FIRST_PROMPT in json.dumps(requests[-1]), "the session was not resumed"
        assert [turn.text for turn in read(agent)[-1].turns[-2:]] == [LAST_PROMPT, LAST_REPLY]
    run(PALACE.with_name("palace-session"), "--min-messages", "1")
    assert FIRST_PROMPT in session_texts(FIRST_PROMPT)
    assert "listens on" not in session_texts(NOTE), "palace's own result was mined"


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a network namespace of its own"
    run("ip", "link", "set", "lo", "up")
    trial(sys.argv[1], *serve())
