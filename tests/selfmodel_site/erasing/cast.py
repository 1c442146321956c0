"""A secret sent through every way in, and a search for it that shares no code with the erasing."""

import io
import json
import zlib

from django.db import connection
from django.test import Client
from openpyxl import Workbook

from inventory.models import Agent
from reliability.alerts.notifications import announce_alerts
from reliability.corrections.domains import rename_domain
from reliability.corrections.lessons import write_lesson
from reliability.domains.changes import Signature
from reliability.imports.importing import start_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Alert, Channel, Import
from selfmodel_site.accounts.renaming import rename_agent
from selfmodel_site.erasing.running import erase_text
from selfmodel_site.erasing.spellings import Unwanted
from tests import full_site, otlp
from tests.cast import EPOCH, Api, catch_up
from tests.live import wait_until
from tests.stepping import reword_lesson

SECRET = 'Zq7_wö"k\\x9 v<r/Jm4tuna'
TRACES = (b"zq7_", b"zq7\\", b"jm4tuna")  # Its two ends, however it is escaped.


def erase(text="hunter2", **more):
    ending = erase_text(unwanted=Unwanted(text), by="admin", **more)
    assert ending.is_done, ending.summary
    return ending.summary


def plant(text=SECRET):
    """Returns the address of each route."""
    addresses = full_site.fill(text)
    Channel.objects.update(agent=None)
    api = Api("plain")
    fields = {"failurePattern": f"{'long ' * 22}{text}", "host": "build-01", "missing": f"tool:{text}"}
    api.record_all({"domain": f"{text} old", "success": False, **fields} for _ in range(20))
    api.record("links", url="https://ci.example/?p=Zq7_w%C3%B6%22k%5Cx9+v%3Cr%2FJm4tuna", labels={text: text.upper()})
    api.record("dumps", note=json.dumps({"password": text}), id=text, run=text)
    api.record("tickets", id="reopened", failurePattern=f"first {text}", note=text)
    api.record("tickets", True, id="reopened", amend=True)
    mistakes = [{"text": text, "failed": text, "worked": f"{text} -v"}, {"text": "broken", "rule": text}]
    for session in "abc":
        api.record("shell", mistakes=mistakes, sessionId=f"{session} {text}", labels={"project": text})
    otlp.send(api, otlp.judged_span(7, False, text, failure_pattern=text, **{f"label.{text}": text}))
    catch_up()
    Alert.objects.update(news_at=EPOCH)
    announce_alerts()
    domain, signature = api.domain(f"{text} old"), Signature("reviewer", "")
    reword_lesson(lesson=domain.lessons.get(), text="a clean wording", signature=signature)
    written = write_lesson(domain=domain, success=True, text=f"use {text}", kept=False, signature=signature)
    reword_lesson(lesson=written, text="use the vault", signature=signature)
    rename_domain(domain=domain, name="renamed", signature=signature)
    rename_agent(agent=Agent.objects.get(name=f"{text} peer"), name="peer", by="admin")
    Client().post("/accounts/login/", {"username": text, "password": "in the wrong box"})
    rows = [["domain", "success", "note"], ["deploy", "1", text]]
    upload(workbook_of(rows))
    upload("\n".join(map("\t".join, rows)).encode("utf-16"))
    upload(json.dumps({"domain": "deploy", "success": text}).encode())
    return addresses


def workbook_of(rows):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def upload(content, agent="plain"):
    job = start_import(agent=agent, file=io.BytesIO(content), file_name="f", reporter="test", options=ImportOptions())
    wait_until(lambda: work_on_imports() or Import.objects.get(pk=job.pk).state == "preview")
    return Import.objects.get(pk=job.pk)


def columns_holding(*traces):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            for row in cursor.fetchall():
                for column, value in zip(cursor.description, row, strict=True):
                    stored = zlib.decompress(value) if value and isinstance(value, bytes) else str(value).encode()
                    if any(trace in stored.lower() for trace in traces):
                        found.add(f"{table}.{column[0]}")
    return found


def files_holding(folder, *traces):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.name for path in files if any(trace in path.read_bytes().lower() for trace in traces)}
