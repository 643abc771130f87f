"""One real agent, from `palace setup` to a search and a resumed session, for those that `agent_trial.py` lacks."""

import json
import os
import socket
import sys

from agent_trial import HOME, NOTE, PALACE, PINNED, run, session_texts, write
from scripted_model import FIRST_PROMPT, LAST_PROMPT, LAST_REPLY, serve

from palace.install.setup import set_up
from palace_wrappers.agents import spec, stores_of

# Each points its agent at the scripted model, and returns the command that takes a prompt with no terminal.


def copilot_cli(url):
    os.environ.update(COPILOT_PROVIDER_BASE_URL=url, COPILOT_PROVIDER_TYPE="anthropic", COPILOT_MODEL="scripted")
    os.environ.update(COPILOT_PROVIDER_API_KEY="none", COPILOT_OFFLINE="true")
    return ["copilot", "--allow-tool=palace", "--prompt"]


def goose(url):
    write(".config/goose/config.yaml", "GOOSE_PROVIDER: anthropic\nGOOSE_MODEL: scripted\n")
    os.environ.update(ANTHROPIC_HOST=url, ANTHROPIC_API_KEY="none", GOOSE_DISABLE_KEYRING="1")
    return ["goose", "run", "--text"]


def qwen(url):
    write(".qwen/settings.json", {"privacy": {"usageStatisticsEnabled": False}})
    os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="none", ANTHROPIC_MODEL="scripted")
    return ["qwen", "--auth-type=anthropic", "--approval-mode=yolo", "--prompt"]


def crush(url):
    model = {"id": "scripted", "name": "scripted", "context_window": 200_000, "default_max_tokens": 1000}
    provider = {"type": "anthropic", "base_url": url, "api_key": "none", "models": [model]}
    options = {"disable_provider_auto_update": True, "disable_metrics": True}
    write(".config/crush/crush.json", {"providers": {"local": provider}, "options": options})
    return ["crush", "run", "--quiet"]


def kimi(url):
    os.environ.update(KIMI_MODEL_BASE_URL=url, KIMI_MODEL_PROVIDER_TYPE="anthropic")
    os.environ.update(KIMI_MODEL_NAME="scripted", KIMI_MODEL_API_KEY="none")
    return ["kimi", "--prompt"]


def droid(url):
    model = {"model": "scripted", "id": "custom:scripted-0", "baseUrl": url, "apiKey": "none", "provider": "anthropic"}
    write(".factory/settings.json", {"customModels": [model], "blockOnMcpLoad": True})
    return ["droid", "exec", "--auto", "high", "--model", "custom:scripted-0"]


def openclaw(url):
    models = [{"id": "scripted", "name": "scripted"}]
    provider = {"baseUrl": url, "apiKey": "none", "api": "anthropic-messages", "models": models}
    defaults = {"model": {"primary": "local/scripted"}, "workspace": str(HOME / "project")}
    write(".openclaw/openclaw.json", {"agents": {"defaults": defaults}, "models": {"providers": {"local": provider}}})
    return ["openclaw", "agent", "--local", "--agent", "main", "--message"]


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


CLIENTS = {
    "copilot-cli": copilot_cli,
    "goose": goose,
    "qwen": qwen,
    "crush": crush,
    "kimi": kimi,
    "droid": droid,
    "openclaw": openclaw,
    "cline": cline,
    "kilo": kilo,
    "continue": cn,
}
# These have no way to resume without a terminal, or none without an account.
NOT_RESUMED = ("crush", "droid", "openclaw", "cline")


def read(agent):
    """The sessions with our prompt, in which the reader must know every record."""
    found = [entry.read() for store in stores_of(agent) for entry in spec(agent).entries(store, sys.exit)]
    assert [session.unknown for session in found if session and session.unknown] == []
    ours = [session for session in found if session and session.turns and session.turns[0].text == FIRST_PROMPT]
    return sorted(ours, key=lambda session: session.updated)


def trial(agent, url, requests):
    os.chdir(HOME / "tmp")  # so that only a search can bring this note
    run(PALACE, "note", NOTE)
    os.chdir(HOME / "project")
    run(PALACE, "note", PINNED, "--pin")
    program, *options = CLIENTS[agent](url)
    run(PALACE, "setup", agent)

    run(program, *options, FIRST_PROMPT)
    write("requests.json", requests)
    sent = [json.dumps(request) for request in requests if request.get("tools")]
    assert "palace-feed" in sent[0], "the skills were not offered"
    assert (PINNED in sent[0]) == bool(spec(agent).wiring(["palace"]).feed), "the wake-up did not reach the model"
    assert NOTE not in sent[0]
    assert any(NOTE in request for request in sent[1:]), "palace_search gave no hit"

    (session,) = read(agent)
    assert session.cwd == str(HOME / "project") and session.calls
    if agent not in NOT_RESUMED:
        reopen = [word for word in spec(agent).resume(session.id)[1:] if word != "session"]  # Goose's `run` stands in
        run(program, *options, LAST_PROMPT, *reopen)
        assert [turn.text for turn in read(agent)[-1].turns[-2:]] == [LAST_PROMPT, LAST_REPLY]
    run(PALACE.with_name("palace-session"), "--min-messages", "1")
    assert FIRST_PROMPT in session_texts(FIRST_PROMPT)
    assert "listens on" not in session_texts(NOTE), "palace's own result was mined"
    assert "quokka" not in session_texts(PINNED), "the wake-up was mined as speech"
    assert not set_up([agent], dry_run=True)[0].changes, "the client rewrote what setup wrote"


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a network namespace of its own"
    run("ip", "link", "set", "lo", "up")
    trial(sys.argv[1], *serve())
