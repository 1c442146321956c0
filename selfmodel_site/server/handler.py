"""What a thread does with requests that have arrived whole."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple, cast

from django.core import signals
from django.core.handlers.base import BaseHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.log import log_response

from reliability.api.outcomes import POOLED, PendingReceipt, receipts_for
from reliability.recording.entries import Report
from reliability.recording.single_outcomes import Results
from reliability.schemas import OutcomeReceipt
from selfmodel_site.accounts.keys import Callers
from selfmodel_site.api import api

Recorder = Callable[[Sequence[Report]], Results]


class Answer(NamedTuple):
    response: HttpResponseBase
    content: bytes | None  # None for a download that is made as it is sent.

    @classmethod
    def of(cls, response: HttpResponseBase) -> "Answer":
        if response.streaming and not isinstance(response, FileResponse):
            return cls(response, None)
        content = b"".join(cast(Iterable[bytes], response))
        if response.status_code not in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED):
            response.setdefault("Content-Length", str(len(content)))
        return cls(response, content)


class Handler(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()

    def answer(self, request: HttpRequest) -> Answer:
        signals.request_started.send(sender=Handler)
        response = self.get_response(request)
        answer = Answer(response, b"") if response.streaming and request.method == "HEAD" else Answer.of(response)
        if answer.content is not None:
            response.close()
        return answer

    def answer_together(self, requests: Sequence[HttpRequest], record: Recorder) -> list[Answer | None]:
        """For single outcomes. The API checks each as usual, and those that pass are then recorded at once.

        One that `record` leaves out gets no answer, and may come again.
        """
        signals.request_started.send(sender=Handler)
        callers = Callers(request.META.get("HTTP_AUTHORIZATION", "").partition(" ")[2] for request in requests)
        answers: dict[HttpRequest, Answer] = {}
        pending: list[tuple[HttpRequest, PendingReceipt]] = []
        for request in requests:
            request.META[POOLED] = callers
            if isinstance(response := self.get_response(request), PendingReceipt):
                pending.append((request, response))
            else:
                answers[request] = Answer.of(response)
        results: Mapping[int, OutcomeReceipt | Exception]
        try:
            results = receipts_for(record([response.report for _, response in pending]))
        except Exception as error:
            results = dict.fromkeys(range(len(pending)), error)
        for position, result in results.items():
            request, response = pending[position]
            answers[request] = _filled_in(request, response, result)
        signals.request_finished.send(sender=Handler)
        return [answers.get(request) for request in requests]


def _filled_in(request: HttpRequest, response: PendingReceipt, result: OutcomeReceipt | Exception) -> Answer:
    """It keeps the headers that the middleware gave it."""
    if isinstance(result, Exception):
        reply = api.on_exception(request, result)
        log_response("%s: %s", reply.reason_phrase, request.path, response=reply, request=request)
    else:
        reply = api.create_response(request, result, status=HTTPStatus.OK)
    response.status_code, response.content = reply.status_code, reply.content
    for name, value in reply.items():
        response[name] = value
    return Answer.of(response)
