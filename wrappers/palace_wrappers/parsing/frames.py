"""Take out what clients and models put around speech, where several of them do it alike."""

import re

_REASONING = re.compile(r"\s*<(think|thinking)>")
# Private-use characters frame what a page draws as a widget. Of those, only a link and an entity's name are prose.
_LINK = re.compile(
    "\ue200url\ue202([^\ue200-\ue202]*+)(?:\ue202(https?://[^\ue200-\ue202]*+))?[^\ue200\ue201]{0,200}\ue201"
)
_WIDGET = re.compile('\ue200(?:entity\ue202\\["\\w*", ?"([^"\ue200\ue201]*)")?[^\ue200\ue201]*\ue201|[\ue200-\ue206]')
_CITATION = re.compile(
    r"\u200b?(?:【[^【】†\n]{0,200}†[^【】\n]{0,200}】|(?:&#8203;)?:contentReference\[oaicite:\d+\]\{index=\d+\})"
)


def without_reasoning(reply: str) -> str:
    """Some models think aloud at the start of a reply. The same tags further on are being talked about."""
    if opening := _REASONING.match(reply):
        _, closed, rest = reply.partition(f"</{opening[1]}>")
        return rest if closed else reply
    return reply


def without_citations(reply: str) -> str:
    """OpenAI's models mark their sources in ways that only its own pages can draw."""
    linked = _LINK.sub(lambda link: f"[{link[1]}]({link[2]})" if link[2] else link[1], reply)
    return _CITATION.sub("", _WIDGET.sub(r"\1", linked))


def without_tags(text: str, *tags: str) -> str:
    """Keep what these elements hold, and drop their tags."""
    return re.sub(rf"</?(?:{'|'.join(tags)})(?: [^<>]*)?>", "", text)
