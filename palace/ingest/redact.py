"""Replace credentials with a mark, and keep what says where they belonged.

Rules read a view of the text that has the same length, and yield spans. To stay linear, a pattern either
consumes what it scans or has a bound on it. To stay quick, it starts with a literal.
"""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal

MARK = "[REDACTED]"
Span = tuple[int, int]
Form = Literal["literal", "entry", "code", "said"]

# Providers' prefixes, by the shortest body that may follow them.
_PREFIXES = {
    16: r"[sr]k_(?:live|test|prod)_|xox[a-z][-.]|xapp-\d-|gl(?:pat|ptt|rt|dt|ft|cbt|soat|oas|agent|imt)-"
    r"|LTAI|SG\.|GOCSPX-|tskey-[a-z]+-|sb_secret_|sq0(?:atp|csp)-",
    24: r"sk-|gh[pousr]_|github_pat_|whsec_|hf_|npm_|pypi-Ag|do[opr]_v1_|shp(?:at|ca|pa|ss)_|gsk_|xai-|pplx-"
    r"|r8_|nvapi-|tvly-|pcsk_|lsv2_|sbp_|dckr_(?:pat|oat)_|lin_api_|ntn_|figd_|PMAK-|gl(?:sa|c)_|sntry[su]_"
    r"|hv[sbr]\.|dp\.(?:pt|st|sa|ct)\.|pscale_[a-z]+_|ops_(?=eyJ)|ATATT|ATBB|AKCp|ABSK|AIza|ya29\.|1//0"
    r"|AGE-SECRET-KEY-1|rubygems_|pul-|nfp_|fo1_|fm2_|xkeysib-|NRAK-|pat-(?:na|eu)1-|cfut_|phx_",
}
_TAIL = r"(?:(?:\.\d\d)?\.[\w-]{9,})*(?:=+\w{0,8})?"  # further parts, padding and checksums
_TOKENS = (
    *(rf"(?:{start})(?P<body{n}>[\w+-]{{{n},}}){_TAIL}" for n, start in _PREFIXES.items()),
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"(?<![_-])eyJ[\w-]{10,}+\.[\w-]*+(?:\.[\w-]{8,}+)+",  # a JWT, signed or encrypted
    r"(?:SK|key-|dapi)[0-9a-f]{32}\b|[0-9a-f]{32}-us\d\d?\b",  # Twilio, Mailgun, Databricks, Mailchimp
    r"(?<=\d{7}:)AA[\w-]{32,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?P<discord>[\w-]{27,})",
    r"[\w~.]{3}\dQ~[\w~.-]{31,}",  # Microsoft Entra
    r"\w{14}\.atlasv1\.[\w-]{40,}|pat\w{14}\.[0-9a-f]{64}",  # Terraform, Airtable
)
_TOKEN = rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{{2}}))(?:{'|'.join(_TOKENS)})"

# How private keys start in base64: PKCS #1 and #8, elliptic curves, OpenSSH, and a PEM file encoded again.
_KEY_START = (
    r"MII...IBA(?:AK|DAN)|MHcCAQEE|MIG.AgEAMB|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
    r"|LS0tLS1CRUdJTiB(?:QUklW|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)"
)
_KEY_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-*+"
_KEY_BEFORE = rf"(?s)BEGIN {_KEY_LABEL}(?!.*(?:-----|ssh-))"
_KEY_AFTER = rf"(?s)((?:(?!-----).)*)-----END {_KEY_LABEL}"
_KEY_CUT_SHORT = r"""(?m) *\n *(?:\d{1,9}[^\w\n]{1,9})?([\w+/]{1,40}=*)(?:\.\.\.|\?)?"?$"""
_KEY_GAP = 160  # room for line numbers, a file name, or the headers of an encrypted key

# Places where any literal is a secret, by a word that must be in the text. The last group is the secret.
_ARGUMENT = r"""["']?((?<=["'])[^"'\n]{1,200}+|[^\s"'`]{1,200}+)"""
_PLACES = {
    "://": r"""://[^\s:/"'<>\[]{0,100}+:(?!\d+[/,?])([^\s/"`]{1,300})@(?=[\w\[$<{/])""",
    "https://": r"https://([0-9a-z]{32,}+)@",
    ".login(": r"""\.login\([^,()\n]{1,100}, ?["']([^"'\n]++)""",
    "auth=(": r"""auth=\([^,()\n]{1,100}, ?["']([^"'\n]++)""",
    "secret set ": r"secret set [^\n|;&]{0,200}? (?:-b|--body|--value)[ =]" + _ARGUMENT,
    "@tcp(": r""":([^\s:"'`]{1,100})@tcp\(""",
    "hooks.slack.com": r"hooks\.slack\.com/\w++/\w++/\w++/([\w/]{16,}+)",
    "/api/webhooks/": r"/api/webhooks/\d++/([\w-]{30,}+)",
    "curl ": r"""curl(?:[^\n]|\\\n){0,300}? (?:-u ?|--user[ =])["']?[^\s:]{1,80}+:([^\s"'`]++)""",
    "mysql": r"mysql[^\n|;&]{0,200}? -p" + _ARGUMENT,
    "sshpass": r"sshpass -p ?" + _ARGUMENT,
    "redis-cli": r"redis-cli[^\n|;&]{0,200}? -a " + _ARGUMENT,
    " login ": r" login (?:[^\n|;&]{0,200}? )?-p " + _ARGUMENT,
    "machine ": r"machine \S++\s++login \S++\s++password (\S++)",
    "identified ": r"(?:user|grant) [^;]{0,200}?identified (?:with \w++ )?by '([^'\n]++)'",
    "password '": r"password '(?<![\w'\"]password ')([^'\s]++)'",
    "requirepass": r"requirepass " + _ARGUMENT,
}

# Each keyword is followed by the rest of a name, something that binds a value to it, and the value's start.
_KEYWORDS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "sig", "bearer")
_BINDING = r"""(?=(?P<rest>[\w-]{0,30}+)
    (?: (?:\\{0,7}["'`])? \]? \*{0,2} (?::\ &?str(?:ing)?(?=\ ?=))? \s{0,40}+    # name"], **name**, name: str
        (?P<sign> => | [:?]?=(?![=~>]) | :(?!:)) (?:\*\*(?=\ ))? (?:\ [|>]-?\n)? [ \t]{0,40}+
      | "?,? \s{1,40}+ "?(?P<pair>value)"? \ ?[:=]\ ?                            # name: X, value: Y
      | (?P<tag>>)
      | (?:["'],\ ? | \() (?=["'])                                               # set("name", " or name("
      | (?: (?:\ (?:for|of|on)(?:\ [\w.@-]{1,40}+){1,3}?)? \ (?:is|was|to)(?:\ now)?:?
          | \ \w{1,12}:)? [ \t]{1,40}+                                           # prose, or --name value
    )
    (?P<quote>(?:[brf]|\\{1,7})?["'`])? (?P<scheme>(?:bearer|basic|token|bot)\ )? (?P<value>)\S)"""
_UNQUOTED = r"""(?:[^\s"'`,;&<\\]++|[,;&](?![\w-]{1,40}=)(?=[\w!@#%^*]))+"""

_PASSWORD_NAME = r"(?:pass(?:word|wd|phrase|code)|(?:_|db|ssh)pass|_pwd|^pwd|secret(?:_key)?)_?\d*$"
_TOKEN_NAME = (
    r"passw|(?:^|_)pass$|secret|token(?!iz)|credential|(?:^|_)o?auth$|authorization|bearer|^sig$|amz_sig"
    r"|(?:api|access|private|account|auth|signing|encryption|master|license|client|subscription|shared)_?key"
)
_HARMLESS_NAME = (
    r"(?:^|_)(?:ids?|file(?:name)?|path|dir|url|uri|endpoint|name|type|hash|digest|sha\d*|arn|ref|env|at|re"
    r"|fingerprint|prefix|version|address|algorithm|pattern|regex|chars)$|public|publishable|pub_?key"
    r"|hashed|^existing_|(?:forgot|reset|show|hide)_pass|(?:page|next|continuation|sync|cursor)_?token"
    r"|(?:cache|idempotency|primary|partition|sort|object|s3|host|site|gpg)_?key"
)
_STAND_INS = (
    r"^(?:\$[{(]|\$(?:env:)?[a-z_]+$|\$(?-i:[A-Z_][A-Z0-9_]*+)(?![a-z])|\$\d$|\\\$|env[:(])",  # variables
    r"^(?:[#%]?\{|%\(?\w*[%)]|%\w$|<|\[|!(?:vault|ref|secret))",  # templates and tags
    r"^(?:[~.]{0,2}/(?-i:[a-z_.-]+)(?:/|$)|[a-z]{2,9}://|\d{4}[.-]\d\d[.-]\d\d)",  # paths, links and dates
    r"^(?:your|\w+_your)[-_ ]?[a-z_ -]*$|[-_ ]here$|redacted|placeholder|(?:change|replace)[-_]?(?:me|this)",
    r"x{5}|^x+$|\*{3}|\.{3}|\?{3}|^\W*$",
    r"^[),;]",  # what follows the closing quote of a prompt
    r"^(?:true|false|null|none|nil|undefined|str|string|bytes|text|number|bool|boolean|unknown|required"
    r"|optional|empty|hidden|missing|invalid|incorrect|wrong|example|todo|value|pass|pwd|password|passwd"
    r"|passphrase|secret|token|key)$",
)
_JARGON = r"(?i)sha-?\d|md5|argon2|base64|utf-?8|pbkdf|aes-?\d|\d+-[a-z]{3}"  # the password is base64-encoded
_STAND_IN = "(?i)" + "|".join(_STAND_INS)
_EXPRESSION = r"[\w.:?!&*$]*+[(\[]|[*&$@]?[A-Za-z_]\w*+(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*+)+!?$|[A-Z]+_[A-Z_]+$"

_LINE = r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+"
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
# Turns whatever a token can hold into x, so that a search for a literal finds the long runs.
_SHAPE = bytes(ord("x") if chr(byte) in _NAME_CHARACTERS + "+/=.~:" else ord(" ") for byte in range(256))


def redact(text: str, extra: Sequence[re.Pattern[str]] = ()) -> str:
    """The text without its secrets or any match of `extra`. Lines stay, and a second call changes nothing."""
    passes = 0
    # A mark makes new word boundaries, so a rule may see something that it could not see before.
    while (hidden := _hide(text, _secrets(text, extra))) != text:
        passes += 1
        text = hidden if passes < 5 else _hide_changed_lines(text, hidden)
    return text


@cache
def _re(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _secrets(text: str, extra: Sequence[re.Pattern[str]]) -> list[Span]:
    # In the view, JSON's escapes and terminal colours no longer glue a secret to the word before it.
    view = text.encode("ascii", "replace").decode()
    if "\\" in view:
        view = view.replace("\\r\\n", "\n   ").replace("\\n", "\n ").replace("\\t", "  ").replace("\\/", "//")
    if "\x1b" in view:
        view = _re(r"\x1b\[[\d;]*+[mK]").sub(lambda colour: " " * len(colour[0]), view)
    lower = view.lower()
    shape = view.encode().translate(_SHAPE)
    spans = [*_placed(view, lower), *_named(view, lower), *_cookies(view, lower)]
    if b"x" * 12 in shape:
        runs = [run.span() for run in _re("x" * 20 + "x*").finditer(shape.decode())]
        spans += [*_tokens(view, runs), *_private_keys(view, runs)]
    spans += [match.span() for pattern in extra for match in pattern.finditer(text) if match[0]]
    return spans


def _hide(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    # A span that touches an earlier mark takes all of it, so marks are never nested or cut.
    merged: list[list[int]] = []
    for start, end in sorted(spans + [mark.span() for mark in _re(re.escape(MARK)).finditer(text)]):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    parts: list[str] = []
    done = 0
    for start, end in merged:
        parts += text[done:start], _re(_LINE).sub(MARK, text[start:end])
        done = end
    return "".join(parts) + text[done:]


def _hide_changed_lines(before: str, after: str) -> str:
    """A line that gives up one secret per pass would cost quadratic time, so all of it goes."""
    lines = iter(_re(_LINE).findall(after))
    return _re(_LINE).sub(lambda line: line[0] if line[0] == next(lines) else MARK, before)


def _random(value: str) -> bool:
    """Whether this reads as generated rather than as words joined into a name."""
    if not _re(r"[\w+/=.~:|%-]+").fullmatch(value) or len(set(value)) < 6:
        return False
    pieces = _re(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value[:200])
    letters = [piece for piece in pieces if not piece.isdigit()]
    words = [piece for piece in letters if 3 <= len(piece) <= 20 and _sayable(piece.lower())]
    if len(letters) - len(words) >= max(4, 0.4 * len(letters)):
        return True
    return bool(letters) and sum(map(len, words)) < max(0.6 * sum(map(len, pieces)), 2.4 * len(pieces))


def _sayable(word: str) -> bool:
    return not _re(r"^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]|[jvz][^aeiouy]").search(word)


def _stands_in(value: str) -> bool:
    return bool(_re(_STAND_IN).search(value[:200]))


def _tokens(view: str, runs: Iterable[Span]) -> Iterator[Span]:
    for start, end in runs:
        for match in _re(_TOKEN).finditer(view, start, end):
            body = match[match.lastgroup] if match.lastgroup else ""
            if not body or (_random(body) and "xxxxxx" not in body.lower()):
                yield match.span()


def _base64_blocks(view: str, runs: Iterable[Span]) -> list[list[Span]]:
    blocks: list[list[Span]] = []
    for run in runs:
        for line in _re(r"[A-Za-z0-9+/]{40,}=*").finditer(view, *run):
            if line[0].islower():  # a hash or a path
                continue
            gap = view[blocks[-1][-1][1] : line.start()] if blocks else ""
            if not blocks or len(gap) > _KEY_GAP or "-----" in gap or "ssh-" in gap:
                blocks.append([])
            blocks[-1].append(line.span())
    return blocks


def _private_keys(view: str, runs: Iterable[Span]) -> Iterator[Span]:
    """Either marker is enough, or neither if the body starts as private keys do: output is often cut."""
    for block in _base64_blocks(view, runs):
        start, end = block[0][0], block[-1][1]
        opened = _re(_KEY_BEFORE).search(view, max(0, start - _KEY_GAP), start)
        closed = _re(_KEY_AFTER).match(view, end, end + 2 * _KEY_GAP)
        if opened or closed or _re(_KEY_START).match(view, start):
            yield from block
            # The last line is too short to be part of the block.
            if closed:
                rest = _re(r"(?!\d+\b)\+?[\w/][\w+/]*=*").finditer(view, *closed.span(1))
                yield from (word.span() for word in rest)
            elif last := _re(_KEY_CUT_SHORT).match(view, end):
                yield last.span(1)
    if "PRIVATE KEY" in view:
        for first in _re(rf"BEGIN {_KEY_LABEL}[\s\d|:?]{{0,20}}+([A-Za-z0-9+/]{{12,}}=*)").finditer(view):
            if _random(first[1]):
                yield first.span(1)


def _placed(view: str, lower: str) -> Iterator[Span]:
    for word, pattern in _PLACES.items():
        if word in lower:
            for match in _re(pattern).finditer(lower):
                if not _stands_in(view[match.start(1) : match.end(1)]):
                    yield match.span(1)


def _cookies(view: str, lower: str) -> Iterator[Span]:
    if "cookie" in lower:
        for header in _re(r"""cookie(?:\\?["']?: ?| )\\?["']?([\w.-]++=[^\n"'\\]++)""").finditer(lower):
            for value in _re(r"=([^\s;]{12,}+)").finditer(view, *header.span(1)):
                if _random(value[1]):
                    yield value.span(1)


def _named(view: str, lower: str) -> Iterator[Span]:
    """Values that are assigned to, passed as or said to be something with a telling name."""
    for keyword in (keyword for keyword in _KEYWORDS if keyword in lower):
        done = 0
        for binding in _re(f"(?x){keyword}{_BINDING}").finditer(lower):
            start = binding.start("value")
            if start < done:
                continue
            # Judged by its start, so that a long value full of keywords is not read again for each of them.
            value = _value(view, binding, start + 200)
            if len(value) >= 4 and _is_secret(value, *_name_and_form(view, binding, value)):
                done = start + len(_value(view, binding, len(view)))
                yield start, done


def _value(view: str, binding: re.Match[str], limit: int) -> str:
    quote = binding["quote"]
    if not quote:
        found = _re(_UNQUOTED).match(view, binding.start("value"), limit)
        return found[0].rstrip(")]}.:") if found else ""
    escape = "" if "\\" in quote else r"|\\."
    found = _re(rf"(?:[^\n\\{quote[-1]}]++{escape})+").match(view, binding.start("value"), limit)
    return found[0] if found else ""


def _name_and_form(view: str, binding: re.Match[str], value: str) -> tuple[str, Form]:
    before = view[max(0, binding.start() - 40) : binding.end("rest")].rpartition("\n")[2]
    lead = before.rstrip(_NAME_CHARACTERS)
    name = before[len(lead) :]
    end = binding.start("value") + len(value)
    after = view[end : end + 2]
    sign, quoted = binding["sign"], bool(binding["quote"])
    # NAME=x in a shell, ;Name=x in a connection string, &name=x in a URL, a.name=x in a properties file.
    setting = sign == "=" and view[binding.end("sign")] != " " and (name.isupper() or lead[-1:] in ";?&.")
    form: Form = "said"
    if name.startswith("--") or setting or (binding["tag"] and after == "</"):
        form = "literal" if quoted or sign or binding["tag"] or not value.isalpha() else "said"
    elif sign or binding["pair"]:
        # A line of YAML or INI. Code that assigns one variable to another is mostly indented.
        alone = not (lead if sign == "=" else lead.strip(" \t+-")) and after[:1] in "\r\n"
        form = "literal" if quoted or binding["scheme"] else "entry" if alone else "code"
    if name.lower() == "key":  # API key, ssh.key
        name = lead[:-1].rpartition(" ")[2] + "_key" if lead.endswith((" ", ".")) else name
    return name, form


def _is_secret(value: str, written: str, form: Form) -> bool:
    """The surer the name and the form, the less the value has to look like a secret."""
    if form == "said" and value.isalpha() and len(value) < 16:
        return False
    name = _re(r"(?<=[a-z])(?=[A-Z])|-+").sub("_", written).lower().strip("_")
    if _re(_HARMLESS_NAME).search(name) or _stands_in(value):
        return False
    if form != "literal" and _re(_EXPRESSION).match(value) and not (len(value) > 30 and _random(value)):
        return False
    if _re(_PASSWORD_NAME).search(name):
        if form == "literal":
            label = value.lower().replace("-", "_") == name or _re(_EXPRESSION).match(value)
            sentence = " " in value and "phrase" not in name
            return _like_password(value.split(" ")[0]) or not (label or sentence)
        return _like_password(value) or (form == "entry" and bool(_re(r"[a-z\d-]+").fullmatch(value)))
    if _re(_TOKEN_NAME).search(name):
        if form == "literal" and len(value) >= 8 and _re(r"[a-zA-Z_-]+\d{3,}[\w-]*").fullmatch(value):
            return True
        return len(value) >= (10 if form == "literal" else 16) and _random(value)
    if name.endswith("key") and len(value) >= 20 and not value.startswith(("pk_", "AAAA", "MII")):
        # Any map has keys, and they are often hashes, ids and paths. SERVICE_KEY is more telling.
        telling = written.isupper() and "_" in written
        return _random(value) and (telling or not _re(r"^[\da-fA-F-]+$|^[a-z\d]+[/-]|[:.]").search(value))
    return False


def _like_password(value: str) -> bool:
    if len(value) < 6 or " " in value or _re(_JARGON).match(value):
        return False
    return bool(_re(r"\d|\w[!@#$%^&*+]\w").search(value)) or (len(value) >= 12 and _random(value))
