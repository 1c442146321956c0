"""The model, behind an OpenAI-compatible API. Its replies are kept on disk, so a run that starts again catches up."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import requests

from bench.servers import Process
from tests.live import free_port

SMALL_MODEL = "SmolLM3-3B Q4_K_M"
AT_ONCE = 8  # Tasks that run together. They all see the block as it was before any of them.

Message = dict[str, str]


class Reply(NamedTuple):
    text: str
    tokens: int  # Those read and those written.


@dataclass(frozen=True)
class Model:
    url: str
    name: str
    replies: Path
    thinking_tokens: int = 0
    key: str = ""

    def reply(self, messages: list[Message], most_tokens: int) -> Reply:
        request = self._request(messages, most_tokens + self.thinking_tokens)
        if not (path := self._path(request)).exists():
            answer = self._post("/chat/completions", request)
            reply = Reply(answer["choices"][0]["message"]["content"] or "", answer["usage"]["total_tokens"])
            self.replies.mkdir(parents=True, exist_ok=True)
            (draft := path.with_suffix(f".{threading.get_ident()}")).write_text(json.dumps(reply))
            draft.replace(path)
        return Reply(*json.loads(path.read_text()))

    def read_ahead(self, prompts: Sequence[list[Message]], most_tokens: int) -> None:
        """Have llama.cpp read the start that the prompts share once for all its slots, and not once in each."""
        unanswered = [each for each in prompts if not self._path(self._request(each, most_tokens)).exists()]
        if self.name == SMALL_MODEL and unanswered:
            longest = max(unanswered, key=lambda each: len(str(each)))
            self._post("/chat/completions", self._request(longest, 1) | {"id_slot": 0})
            for slot in range(AT_ONCE):
                self._post(f"/../slots/{slot}?action={'restore' if slot else 'save'}", {"filename": "start.slot"})

    def _request(self, messages: list[Message], most_tokens: int) -> dict[str, Any]:
        return {"model": self.name, "messages": messages, "temperature": 0, "max_tokens": most_tokens}

    def _path(self, request: dict[str, Any]) -> Path:
        return self.replies / hashlib.sha256(json.dumps(request).encode()).hexdigest()

    def _post(self, route: str, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        response = requests.post(self.url + route, json=body, headers=headers, timeout=1800)
        if not response.ok:
            raise OSError(f"{response.url} answered {response.status_code}: {response.text[:300]}")
        return response.json()


@contextmanager
def small_model(folder: Path) -> Iterator[str]:
    """Serve the model that `install` left in the folder, and yield its address."""
    port = free_port()
    options = f"--model model.gguf --port {port} --parallel {AT_ONCE} --ctx-size {AT_ONCE * 3072} --reasoning off"
    options += " --cache-ram 0 --slot-save-path ."  # No 8 GB of old prompts, and a folder for `read_ahead`.
    with Process([str(folder / "build/bin/llama-server"), *options.split()], dict(os.environ), folder, port, "/health"):
        yield f"http://127.0.0.1:{port}/v1"
