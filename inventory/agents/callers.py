"""Who is calling the API."""

from dataclasses import dataclass

from django.http import HttpRequest


@dataclass(frozen=True)
class Caller:
    agent_id: int
    name: str
    read_only: bool


class ApiRequest(HttpRequest):
    auth: Caller
