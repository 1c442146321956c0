"""Runs the named sections of docs/telemetry.md on four tickets. It prints the instructions that the model got."""

import asyncio
import inspect
import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

REPLIES = iter(["Refunded.", "Sorry, I cannot help.", "crash", "Refunded."])
instructions = []


def reply(told):
    instructions.append(told or "")
    if (text := next(REPLIES)) == "crash":
        subprocess.run(["no-such-converter"], check=True)
    return text


def pydantic_model():
    from pydantic_ai.messages import ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    def answer(messages, info):
        return ModelResponse(parts=[TextPart(reply(info.instructions))])

    return FunctionModel(answer, model_name="scripted-1")


def openai_model():
    """The SDK's real model class, on a transport that answers from the script."""
    import httpx2
    from agents import OpenAIChatCompletionsModel
    from openai import AsyncOpenAI

    def answer(request):
        told = [each["content"] for each in json.loads(request.content)["messages"] if each["role"] == "system"]
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": reply("".join(told))},
        }
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        body = {"id": "1", "model": "scripted-1", "created": 1, "choices": [choice], "usage": usage}
        return httpx2.Response(200, json=body)

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = AsyncOpenAI(api_key="none", base_url="http://127.0.0.1:9", http_client=transport, max_retries=0)
    return OpenAIChatCompletionsModel("scripted-1", client)


async def evaluated(call):
    from pydantic_evals.online import wait_for_evaluations

    await call
    await wait_for_evaluations()


manual, *headings = sys.argv[1:]
names = {
    "model": pydantic_model() if "pydantic" in headings[-1] else openai_model(),
    "is_good": lambda answer: answer == "Refunded.",
}
for heading in headings:
    exec(re.search(rf"## {heading}\n.*?```python\n(.*?)```", Path(manual).read_text(), re.DOTALL)[1], names)
for ticket in range(4 if "handle" in names else 0):
    with suppress(Exception):
        if inspect.isawaitable(call := names["handle"](f"ticket-{ticket}", "My secret order broke.")):
            asyncio.run(evaluated(call))
print(json.dumps(instructions))
