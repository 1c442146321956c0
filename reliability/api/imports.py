"""The routes that import a file and report the import's status."""

import shutil
from tempfile import TemporaryFile
from typing import Literal

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from inventory.agents.quota import charge
from inventory.models import Agent
from reliability.imports.importing import start_import
from reliability.imports.options import ImportOptions, with_advice
from reliability.imports.preview import Preview
from reliability.models import Import
from selfmodel_common.api import OptionalName, Reply, raw_body, replies
from selfmodel_common.errors import NotFound

router = Router(tags=["Imports"], by_alias=True)
State = Import.State
_IMPORT_SIZE = 3000  # Bytes that an import keeps besides its file and its rows, which are mostly its preview.


class Upload(ImportOptions):
    name: OptionalName = Field("", description="The file's, for the list of imports")
    dry_run: bool = False


class ImportStatus(Reply):
    import_id: int
    state: Literal["reading", "preview", "storing", "done", "undoing", "undone", "failed"]
    ended: bool
    ok: bool = Field(description="Whether it has ended with all rows stored, or with a dry run that found no fault")
    progress: int
    total: int
    recorded: int
    text: str = Field(description="Once it has ended: the result, the dry run's preview, or the fault")
    notices: list[str]
    preview: Preview | None
    url: str


@router.post(
    "/imports", response=replies(ImportStatus), url_name="imports", openapi_extra=raw_body("application/octet-stream")
)
def import_a_file(request: ApiRequest, query: Query[Upload]) -> ImportStatus:
    """Send the file as the body. The import runs in the background, so ask for its status until `ended` is true."""
    with TemporaryFile() as file:
        shutil.copyfileobj(request, file)
        size = file.tell() + _IMPORT_SIZE
        job = start_import(
            agent=Agent.objects.get(pk=request.auth.agent_id).name,
            file=file,
            file_name=query.name,
            reporter=request.auth.name,
            options=ImportOptions(**query.model_dump(exclude={"name", "dry_run"})),
            confirmed=not query.dry_run,
            dry_run=query.dry_run,
        )
    charge(request.auth.agent_id, size)
    return _status_of(job)


@router.get("/imports/{int:id}", response=replies(ImportStatus))
def read_an_import(request: ApiRequest, id: int) -> ImportStatus:
    if job := Import.objects.filter(agent=request.auth.agent_id, pk=id).first():
        return _status_of(job)
    raise NotFound("There is no such import.")


def _status_of(job: Import) -> ImportStatus:
    preview = Preview.model_validate(job.preview) if job.preview else None
    ok = job.state in (State.DONE, State.PREVIEW) and not job.problem
    if job.is_busy:
        text = ""
    elif preview and ok:
        text = preview.result(job) if job.confirmed else preview.as_text()
    else:
        text = with_advice(job.problem, job.problem_field) if job.problem else f"{job.undone_by} undid the import."
    return ImportStatus(
        import_id=job.pk,
        state=State(job.state).value,
        ended=not job.is_busy,
        ok=ok,
        progress=job.progress,
        total=job.total,
        recorded=job.recorded,
        text=text,
        notices=preview.notices() if preview and job.state in (State.STORING, State.DONE) else [],
        preview=preview,
        url=job.get_absolute_url(),
    )
