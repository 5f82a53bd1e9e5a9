"""Quick replies to the prompts with which chat front ends name, tag and continue a conversation.

They go to the same model as the user's questions, and are no questions about the documents.
"""

import json
import re
from textwrap import shorten

_OPEN_WEBUI = re.compile(r"\s*### Task:.*?(?:<chat_history>|### Output:)", re.DOTALL)
_LIBRECHAT = "5-word-or-less title for the conversation"
_FIELD = re.compile(r'\{\s*"(title|tags|follow_ups|queries|text)"\s*:')
_USER_LINE = re.compile(r"^\W*user: *(\S.*)", re.IGNORECASE | re.MULTILINE)
_LONGEST_TITLE = 60


def reply_to_task_prompt(message: str, earlier_questions: list[str]) -> str | None:
    """The reply to a front end's own prompt; None for any other message. A title is the first question, and there are
    no suggestions."""
    first = next(iter([*earlier_questions, *_USER_LINE.findall(message)]), "")
    title = shorten(first, _LONGEST_TITLE, placeholder="…").strip("…") or "New conversation"
    if _LIBRECHAT in message:
        return title
    # Its prompt for the user's own files also starts so, but has a <context> and is a question.
    if not _OPEN_WEBUI.match(message) or "<context>" in message:
        return None
    if not (field := _FIELD.search(message)):
        return title
    return json.dumps({field[1]: {"title": title, "tags": ["General"], "text": ""}.get(field[1], [])})
