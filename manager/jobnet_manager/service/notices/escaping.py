"""Keeps the names in a notice from paging people or turning into markup.

apprise escapes a body for the services that it sends Markdown or HTML. It leaves mentions alone, and it passes
plain text as it is, although some chat services read that as Markdown.
"""

import re

from apprise import NotifyBase, NotifyFormat

_READ_AS_IT_IS = {"E-Mail", "JSON", "XML", "Form", "Syslog", "Remote Syslog", "MQTT Notification", "AMQP"}
_READ_TEXT_AS_MARKDOWN = {
    *("Discord", "Fluxer", "Guilded", "HumHub", "Mattermost", "Nextcloud Talk", "Notifiarr", "Ryver", "Stoat", "Zulip")
}
# What opens a mention or a link to a channel: @all, #room and ~room, <!here> and <at>, and OneBot's and Kook's own.
_OPENS_A_MENTION = re.compile(r"[@＠#~<]|\[(?=CQ:)|\((?=(?:met|rol|chn)\))")
_MARKDOWN = re.compile(r"[\\`*~\[\]|]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word means nothing to Markdown."""


def as_text(service: NotifyBase, title: str, body: str) -> tuple[str, str]:
    """A service that is not listed is taken to have mentions, as the space that breaks one is invisible."""
    name = str(service.service_name)
    if name in _READ_AS_IT_IS:
        return title, body
    title, body = (_OPENS_A_MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", text) for text in (title, body))
    if name in _READ_TEXT_AS_MARKDOWN and service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT:
        return _MARKDOWN.sub(r"\\\g<0>", title), _MARKDOWN.sub(r"\\\g<0>", body)
    if service.title_maxlen > 0 and service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
        # apprise escapes no title that has a field of its own, and only some such fields read backslashes.
        title = title.replace("](", "]\N{ZERO WIDTH SPACE}(")
    return title, body
