"""What a thread does with requests that have arrived whole."""

from collections.abc import Iterable, Sequence
from http import HTTPStatus
from typing import NamedTuple, cast

from django.core import signals
from django.core.handlers.base import BaseHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.log import log_response

from reliability.api import POOLED, PendingReceipt, receipts_for
from reliability.schemas import OutcomeReceipt
from selfmodel_site.api import api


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

    def answer_together(self, requests: Sequence[HttpRequest]) -> list[Answer]:
        """For single outcomes. The API checks each as usual, and those that pass are then recorded at once."""
        signals.request_started.send(sender=Handler)
        for request in requests:
            request.META[POOLED] = True
        responses = {request: self.get_response(request) for request in requests}
        pending = {request: each for request, each in responses.items() if isinstance(each, PendingReceipt)}
        results: Sequence[OutcomeReceipt | Exception]
        try:
            results = receipts_for([each.report for each in pending.values()])
        except Exception as error:
            results = [error] * len(pending)
        for (request, response), result in zip(pending.items(), results, strict=True):
            _fill_in(request, response, result)
        signals.request_finished.send(sender=Handler)
        return [Answer.of(response) for response in responses.values()]


def _fill_in(request: HttpRequest, response: PendingReceipt, result: OutcomeReceipt | Exception) -> None:
    """It keeps the headers that the middleware gave it."""
    if isinstance(result, Exception):
        reply = api.on_exception(request, result)
        log_response("%s: %s", reply.reason_phrase, request.path, response=reply, request=request)
    else:
        reply = api.create_response(request, result, status=HTTPStatus.OK)
    response.status_code, response.content = reply.status_code, reply.content
    for name, value in reply.items():
        response[name] = value
