"""The forms for keys, agents, people and signing in."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password

from inventory.agents.registry import MAX_AGENT_NAME
from selfmodel_common.forms import Form, LineField, NoteField
from selfmodel_site.accounts.people import Role, uses_sign_on

PASSWORD_ADVICE = "At least 8 characters, and not a common one."


class KeyForm(Form):
    agent = LineField(
        max_length=MAX_AGENT_NAME, suggestions="agent-names", hint="my-agent", help_text="A new name adds an agent."
    )
    name = LineField(
        label="Key name", required=False, max_length=100, hint="ci", help_text="Samples show it as their reporter."
    )
    read_only = forms.BooleanField(label="Read-only", required=False)


class AgentForm(Form):
    trials = forms.ChoiceField(
        label="Trials start",
        choices=[("manual", "When a reviewer starts one"), ("auto", "Also by themselves, when a weak domain recovers")],
        help_text="One that starts by itself only adds lessons to the prompt, in half of the sessions.",
        show_hidden_initial=True,
    )
    lessons = forms.ChoiceField(
        label="It is told",
        choices=[("all", "Every lesson"), ("approved", "Only lessons that a reviewer has approved")],
        help_text="Any error text can become a lesson, a customer's words included. "
        "A trial stops if its lessons come to need approval.",
        show_hidden_initial=True,
    )

    def changes(self) -> dict[str, str]:
        """Return only the fields that this admin edited, since another admin may have changed the others meanwhile."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


class RenameAgentForm(Form):
    name = LineField(max_length=MAX_AGENT_NAME)
    keep_old_names = forms.BooleanField(
        label="Old names still lead to it, in commands, imports and the API", required=False, initial=True
    )
    why = NoteField(required=False, help_text="For the admin log.")


class TeamKeyForm(Form):
    name = LineField(label="Key name", required=False, max_length=100, hint="prometheus")


class AccountForm(UserCreationForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        self.fields["username"].help_text = self.fields["password2"].help_text = ""
        self.fields["password1"].help_text = PASSWORD_ADVICE


class SignInForm(AuthenticationForm):
    def confirm_login_allowed(self, user: Any) -> None:
        """Refuse a single sign-on account, which could get a password from `changepassword` and bypass the provider."""
        super().confirm_login_allowed(user)
        if uses_sign_on(user):
            raise forms.ValidationError("This account signs in only through single sign-on.")


class OwnPasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        self.fields["new_password1"].help_text, self.fields["new_password2"].help_text = PASSWORD_ADVICE, ""


class NewPersonForm(AccountForm):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.REVIEWER)


class AccessForm(Form):
    role = forms.ChoiceField(choices=Role.choices, show_hidden_initial=True)
    active = forms.BooleanField(label="May sign in", required=False, show_hidden_initial=True)
    password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it empty to keep theirs.",
    )

    def __init__(self, *args: Any, person: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.person = person
        if uses_sign_on(person):
            del self.fields["role"], self.fields["password"]

    def wanted(self, name: str) -> Any:
        """Return the value to save. An unedited field keeps its stored value, which another admin may have changed."""
        if name not in self.fields:
            return self.initial[name]
        is_untouched = self.add_initial_prefix(name) in self.data and name not in self.changed_data
        return self.initial[name] if is_untouched else self.cleaned_data[name]

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        if password:
            validate_password(password, self.person)
        return password
