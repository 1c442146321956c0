"""The admin log, and the page that erases a text."""

from datetime import timedelta

from django import forms
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from inventory.models import AdminAction
from inventory.views.access import admins_only
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.forms import Form, LineField, NoteField
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.views import posted
from selfmodel_site.erasing.running import SILENT_AFTER, preview_erasing, start_erasing
from selfmodel_site.erasing.spellings import INSIDE_WORDS_FROM, LONGEST, Unwanted

_PAGE_SIZE = 50
_PREVIEW_LIFETIME = timedelta(hours=1)
_SALT = "text to erase"


def _as_secret(field: LineField) -> LineField:
    """Keep the field out of drafts, and out of the spelling checker, which some browsers run on a server."""
    field.widget.attrs |= {"data-secret": True, "spellcheck": "false"}
    return field


class TextForm(Form):
    text = _as_secret(
        LineField(  # A NoteField would mask the secret that is to be erased.
            label="Text",
            max_length=LONGEST,
            widget=NoteField.widget,
            help_text=f"Give it alone. With under {INSIDE_WORDS_FROM} characters, it is erased only as a whole word.",
        )
    )


class ConfirmationForm(Form):
    # The page carries the text, so that no server has to store it.
    previewed = forms.CharField(widget=forms.HiddenInput)
    why = _as_secret(NoteField(required=False, help_text="For the admin log. The text is erased from this too."))

    def unwanted(self) -> Unwanted:
        try:
            return Unwanted(signing.loads(self.cleaned_data["previewed"], salt=_SALT, max_age=_PREVIEW_LIFETIME))
        except signing.BadSignature:
            raise InvalidRequest("This preview is too old, so nothing was erased. Cancel, and start again.") from None


@admins_only
@require_safe
def admin_log(request: HttpRequest) -> HttpResponse:
    page, silent_since = paginate(request, AdminAction.objects.all(), _PAGE_SIZE), timezone.now() - SILENT_AFTER
    unfinished = [entry for entry in page if entry.erasing == AdminAction.Erasing.BEGUN]
    running = [entry for entry in unfinished if entry.at > silent_since]
    context: dict[str, object] = {"page": page, "unfinished": unfinished, "running": running}
    return render_page(request, "settings/admin_log.html", context, {"entries": Fragment()})


@sensitive_post_parameters()
@admins_only
@never_cache
def erase_page(request: HttpRequest) -> HttpResponse:
    if "previewed" in request.POST:
        return _erase(request)
    form = TextForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            unwanted = Unwanted(form.cleaned_data["text"])
            confirmation = ConfirmationForm(initial={"previewed": signing.dumps(unwanted.text, salt=_SALT)})
            context = {"form": confirmation, "preview": preview_erasing(unwanted)}
            return render(request, "settings/erase_preview.html", context)
    return render(request, "settings/erase.html", {"form": form})


def _erase(request: HttpRequest) -> HttpResponse:
    form = ConfirmationForm(request.POST)
    if form.is_valid():
        with form.catching_refusals():
            start_erasing(unwanted=form.unwanted(), by=request.user.get_username(), why=form.cleaned_data["why"])
            return redirect("admin-log")
    return render(request, "settings/erase_preview.html", {"form": form})
