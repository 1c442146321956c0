"""The model, behind an OpenAI-compatible API. Its replies are kept on disk, so a run that starts again catches up."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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

    def reply(self, messages: list[Message], most_tokens: int, **more: object) -> Reply:
        most_tokens += self.thinking_tokens
        request = {"model": self.name, "messages": messages, "temperature": 0, "max_tokens": most_tokens, **more}
        path = self.replies / hashlib.sha256(json.dumps(request).encode()).hexdigest()
        if not path.exists():
            headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
            response = requests.post(f"{self.url}/chat/completions", json=request, headers=headers, timeout=1800)
            if not response.ok:
                raise OSError(f"{response.url} answered {response.status_code}: {response.text[:300]}")
            answer = response.json()
            reply = Reply(answer["choices"][0]["message"]["content"] or "", answer["usage"]["total_tokens"])
            self.replies.mkdir(parents=True, exist_ok=True)
            (draft := path.with_suffix(f".{threading.get_ident()}")).write_text(json.dumps(reply))
            draft.replace(path)
        return Reply(*json.loads(path.read_text()))

    def read_ahead(self, messages: list[Message]) -> None:
        """Have llama.cpp read the start of a prompt once for all its slots, and not once in each."""
        if self.name == SMALL_MODEL:
            self.reply(messages, 1, n=AT_ONCE)


@contextmanager
def small_model(folder: Path) -> Iterator[str]:
    """Serve the model that `install` left in the folder, and yield its address."""
    port = free_port()
    options = f"--model model.gguf --port {port} --parallel {AT_ONCE} --ctx-size {AT_ONCE * 3072} --reasoning off"
    with Process([str(folder / "build/bin/llama-server"), *options.split()], dict(os.environ), folder, port, "/health"):
        yield f"http://127.0.0.1:{port}/v1"
