"""Values that are assigned to, passed as or said to be something with a telling name.

Here the name is sure, so the value may be as plain as a word. Random values are `weighing`'s too.
"""

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from palace.ingest.redact.randomness import JUDGED_CHARS, is_jumble, is_random, like_password, may_be_random, stands_in
from palace.ingest.redact.view import Span, compiled
from palace.ingest.redact.vocabulary import Cue, cue_of, words_of

# A string or a setting; a line of YAML or INI; an expression; the end of "the password is …"; any other prose.
Form = Literal["literal", "entry", "code", "stated", "said"]
Holds = Literal["password", "token", "pin", "nothing"]

# Each keyword is followed by the rest of a name, something that binds a value to it, and the value's start.
_KEYWORDS = ("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "sig", "bearer", "pin")
_BINDING = r"""(?=(?P<rest>[\w-]{0,30}+)
    (?: (?:\\{0,7}["'`])? \]? \*{0,2} (?::\ &?str(?:ing)?(?=\ ?=))? \s{0,40}+    # name"], **name**, name: str
        (?P<sign> => | [:?]?=(?![=~>]) | :(?!:)) (?:\*\*(?=\ ))? (?:\ [|>]-?\n)? [ \t]{0,40}+
      | "?,? \s{1,40}+ "?(?P<pair>value)"? \ ?[:=]\ ?                            # name: X, value: Y
      | ["']?(?P<tag>>)
      | (?:["'],\ ? | \() (?=["'])                                               # set("name", " or name("
      | (?: (?:\ (?:for|of|on)(?:\ [\w.@-]{1,40}+){1,4}?)? \ (?P<verb>is|was|to)(?:\ now|\ still|\ just)?:?
          | \ \w{1,12}:)? [ \t]{1,40}+                                           # prose, or --name value
    )
    (?P<quote>(?:[brf]|\\{1,7})?["'`])? (?P<scheme>(?:bearer|basic|token|bot)\ )? (?P<value>)\S)"""
_UNQUOTED = r"""(?:[^\s"'`,;&<\\]++|[,;&](?![\w-]{1,40}=)(?=[^\s"'`]))+"""
_UP_TO_A_SPACE = r"""[^\s"'`]+"""

_PASSWORD_NAME = r"(?:pass(?:word|wd|phrase|code|wort)|(?:_|db|ssh|store|key)pass|(?:^|_)(?:pwd?|psk)|secret(?:_key)?)$"
_PIN_NAME = r"(?:^|_)(?:pin(?:_code)?|passcode)$"
_HARMLESS_NAME = r"^existing_|(?:forgot|reset|show|hide)_pass|tokeniz"
_EXPRESSION = r"[\w.:?!&*$]*+[(\[]|[*&$@]?[A-Za-z_]\w*+(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*+)+!?$|[A-Z]+_[A-Z_]+$"
_JOINED_WORDS = r"[A-Za-z]{3,}(?:([-.])[A-Za-z]{3,})(?:\1[A-Za-z]{3,}){2,}"
# What is said of a password, and is not one.
_PREDICATE = (
    r"\w+(?:ed|ing|ble|ive|ly|al|ous|ent|ant|ory|ary|less|ful|ic|ish(?<!fish))|un\w+|(?:in)?secure|correct|strong|simple"
    r"|blank|stale|weak|short|private|plain(?:text)?|cleartext|random|known|given|shown|written|stolen|forgotten|broken|there"
    r"|right|reset|above|below|elsewhere|somewhere|enough|default|unset|unique|complex|strange|faster|longer|shorter|better|option|flag"
)
_FUNCTION_WORD = r"(?i)\b(?:the|an?|is|are|be|must|not|no|your|to|of|or|for|at|in|with|do|does|pass\w*|secret|enter)\b"
# "A temporary password is made for root@localhost: …"
_ANNOUNCED = r"pass(?:word|wd|phrase)[^\n:]{0,60}+:\s{1,9}+(\S{10,64}+)(?!\S| \w)"
_SEVERAL_WORDS = r"(?m)pass(?:word|phrase)(?::| is) ((?:[a-z]{3,12} ){2,7}[a-z\d]{1,12})\r?$"
_WORD_LISTS = {
    "phrase": r"(?:seed|recovery|secret)[ _]?phrase",
    "mnemonic": "mnemonic",
}
_TWELVE_WORDS = r"""[^\n:="'`]{0,30}?(?:[:="'`]| is )[\s:="'`]{0,9}+((?:[a-z]{3,8} ){11,23}[a-z]{3,8})(?![\w,]| \w)"""
_FOUR_GROUPS = r"""pass\w{0,6}+[^\n]{0,40}?[ "'`=]((?:[a-z]{4} ){3}[a-z]{4})\b"""  # an app password of Google's
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"


def find(view: str, lower: str) -> Iterator[Span]:
    for keyword in filter(lower.__contains__, _KEYWORDS):
        yield from _bound(keyword, view, lower)
        if keyword == "pass":
            yield from _broken_passwords(view, lower)
    for word in filter(lower.__contains__, _WORD_LISTS):
        yield from (found.span(1) for found in compiled(_WORD_LISTS[word] + _TWELVE_WORDS).finditer(lower))


def _broken_passwords(view: str, lower: str) -> Iterator[Span]:
    """Those with spaces or brackets in them, and no quotes to say where they end."""
    for found in compiled(_SEVERAL_WORDS).finditer(lower):
        is_telling = found[1][-1].isdigit() or found[1].count(" ") >= 3
        if is_telling and _is_passphrase(found[1]) and not compiled(_PREDICATE).fullmatch(found[1].split()[0]):
            yield found.span(1)
    for found in compiled(_FOUR_GROUPS).finditer(lower):
        if is_random(found[1].replace(" ", "")):
            yield found.span(1)
    for found in compiled(_ANNOUNCED).finditer(lower):
        value = view[found.start(1) : found.end(1)]
        has_brackets = compiled(r"""[^"'`]*[()\[\]{}<>;,?|][^"'`]*[^"'`,;]""").fullmatch(value)
        if has_brackets and is_jumble(value) and not stands_in(value) and not compiled(r"[A-Z]-Z|a-z").search(value):
            yield found.span(1)


def _bound(keyword: str, view: str, lower: str) -> Iterator[Span]:
    done = 0
    for binding in compiled(f"(?x){keyword}{_BINDING}").finditer(lower):
        start = binding.start("value")
        if start < done:
            continue
        before = view[max(0, binding.start() - 40) : binding.end("rest")]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        if (holds := _holds(name)) == "nothing" or compiled(r"\d{12}:$").search(lead):  # part of an ARN
            continue
        if name.lower() == "pass" and not view.startswith((":", "=", " =", '"', "'"), binding.end("rest")):
            continue  # the verb
        # Judged by its start, so that a long value full of keywords is not read again for each of them.
        value = _value(view, binding, start + JUDGED_CHARS)
        # In a chain such as key=token=…, only the last name has a value.
        if len(value) < 4 or compiled(rf"(?i)[a-z_]*{keyword}[a-z_]*[=:].").match(value):
            continue
        form = _form(view, binding, lead.rpartition("\n")[2], name, start + len(value))
        if _is_secret(value, name, holds, form):
            done = start + len(_value(view, binding, len(view)))
            yield start, done


@lru_cache(maxsize=4096)
def _holds(name: str) -> Holds:
    plain = "_".join(words_of(name))
    cue = cue_of(name)
    if cue is Cue.HARMLESS or compiled(_HARMLESS_NAME).search(plain):
        return "nothing"
    if name in ("pass", "Pass") or compiled(_PASSWORD_NAME).search(plain):  # PASS is a test's verdict
        return "password"
    if compiled(_PIN_NAME).search(plain):
        return "pin"
    return (
        "token" if cue in (Cue.TOKEN, Cue.PASSWORD) or plain == "sig" or plain.endswith("amz_signature") else "nothing"
    )


def _value(view: str, binding: re.Match[str], limit: int) -> str:
    quote, start = binding["quote"], binding.start("value")
    if quote:
        escape = "" if "\\" in quote else r"|\\."
        found = compiled(rf"(?:[^\n\\{quote[-1]}]++{escape})+").match(view, start, limit)
        return found[0] if found else ""
    found = compiled(_UNQUOTED).match(view, start, limit)
    value = found[0].rstrip(")]}.:") if found else ""
    # What ends a value in a query or a tag may also be one of a generated password's characters.
    whole = compiled(_UP_TO_A_SPACE).match(view, start, start + JUDGED_CHARS)
    if whole and len(value) + 1 < len(whole[0]) <= 64 and not compiled(r"[,;&][a-zA-Z_]{3,}=|</").search(whole[0]):
        return whole[0] if is_jumble(whole[0]) else value
    return value


def _form(view: str, binding: re.Match[str], lead: str, name: str, end: int) -> Form:
    """`lead` is what the line has before the name, and `end` is where the value ends."""
    after = view[end : end + 2]
    sign, quoted = binding["sign"], bool(binding["quote"])
    # NAME=x in a shell, ;Name=x in a connection string, &name=x in a URL, a.name=x in a properties file.
    # Also name=x among others with only spaces between them.
    is_listed = name.isupper() or lead[-1:] in ";?&.=" or bool(compiled(r"=[^\s,]+ $").search(lead))
    setting = sign == "=" and view[binding.end("sign")] != " " and is_listed
    if name.startswith("--") or setting or (binding["tag"] and after == "</"):
        value = view[binding.start("value") : end]
        is_word = value.isalpha()
        ends_option = compiled(r" -|\r?\n|$").match(view, end) and not compiled(_PREDICATE).fullmatch(value)
        return "literal" if quoted or sign or binding["tag"] or not is_word or ends_option else "said"
    if not sign and not binding["pair"]:
        is_sure = not lead.strip() or "_" in name or _is_passphrase(view[binding.start("value") : end])
        is_setting = not binding["verb"] and is_sure and view[binding.end("rest")] in " \t"
        if quoted and binding["quote"] != "`" and (binding["verb"] == "is" or is_setting):
            return "literal"
        ends_sentence = compiled(r"[`*]*(?:[.,;!]?(?:\r?\n|$)|[.,;] )").match(view, end, end + 6)
        return "stated" if binding["verb"] == "is" and ends_sentence else "said"
    if quoted or binding["scheme"]:
        return "literal"
    # Code that assigns one variable to another is mostly indented.
    starts_line = not (lead if sign == "=" else lead.strip(" \t+-"))
    return "entry" if starts_line and after[:1] in "\r\n" else "code"


def _is_secret(value: str, name: str, holds: Holds, form: Form) -> bool:
    """The surer the name and the form, the less the value has to look like a secret."""
    if holds == "pin":
        return value.isdigit() and len(value) <= 8
    if form == "stated":
        if "pass" in name.lower() and holds == "password" and compiled(r"[a-z]{6,}").fullmatch(value):
            return not stands_in(value) and (len(value) >= 18 or not compiled(_PREDICATE).fullmatch(value))
        form = "said"
    if (form == "said" and value.isalpha() and len(value) < 16) or stands_in(value):
        return False
    if is_jumble(value):
        return True
    is_code = bool(compiled(_EXPRESSION).match(value))
    if holds == "password" and form == "said" and compiled(_JOINED_WORDS).fullmatch(value):
        return "pass" in name.lower()
    if form != "literal" and is_code and not (len(value) > 30 and is_random(value)):
        return False
    if holds == "token":
        if form == "literal" and len(value) >= 8 and compiled(r"[a-zA-Z_-]+\d{3,}[\w-]*").fullmatch(value):
            return not name.lower().endswith("key") or "api" in name.lower()
        return len(value) >= (10 if form == "literal" else 16) and may_be_random(value) and not value.startswith("pk_")
    if form == "literal":
        is_translation = value.istitle() and len(words_of(value)) == 1 and cue_of(value) is Cue.PASSWORD
        is_label = (is_translation or words_of(value) == words_of(name)) and not like_password(value)
        is_sentence = " " in value and "phrase" not in name.lower() and not _is_passphrase(value)
        return like_password(value.split(" ")[0]) or not (is_label or is_code or is_sentence)
    if form == "code" and compiled(r"(?i)\w*(?:pass(?:word)?|pwd?|secret)\d").fullmatch(value):
        return False  # password = password2
    return like_password(value) or (form == "entry" and bool(compiled(r"[a-z\d-]+").fullmatch(value)))


def _is_passphrase(words: str) -> bool:
    return words.islower() and words.count(" ") >= 2 and not compiled(_FUNCTION_WORD).search(words)
