"""A chat model's replies while it indexes, kept in a file so that none is paid for twice."""

import hashlib
import json
from pathlib import Path
from threading import Lock
from typing import Any

from facthop.evaluate import predictions
from facthop.models.llm.graph_chat import GraphChat
from facthop.models.protocols import ChatBackend


class LoggedChat(GraphChat):
    """A chat model with its replies cached in a file. A reply is known by the model and all that it was asked, so a
    changed document is read again. A failure is not kept. Several threads may ask at once."""

    def __init__(self, backend: ChatBackend, log: Path) -> None:
        super().__init__(backend)
        self._log, self._lock = log, Lock()
        self._known = {key: row["reply"] for key, row in predictions.resumed(log, "asked").items()}

    def _list(
        self, task: str, example: tuple[Any, Any], data: Any, field: str, item: dict[str, Any], max_tokens: int
    ) -> list[Any]:
        asked = hashlib.sha256(json.dumps([self.name, task, example, data]).encode()).hexdigest()
        if asked not in self._known:
            reply = super()._list(task, example, data, field, item, max_tokens)
            with self._lock:
                predictions.append(self._log, {"asked": asked, "reply": reply})
                self._known[asked] = reply
        return list(self._known[asked])
