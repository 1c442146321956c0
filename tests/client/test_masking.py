import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client.masking import mask, mask_output, safe_line
from selfmodel_client.outcomes.failures import of_exception
from selfmodel_client.outcomes.recording import grouping
from selfmodel_client.shared import secret_shapes

from tests.secret_cases import ORDINARY, SECRETS

SECRET = "v1olet7harbour9Qx2Lm4"


def test_a_terminal_escape_hides_no_secret():
    assert mask(f"token=\x1b[1m{SECRET}\x1b[0m") == "token=[masked]"


def test_the_value_of_a_secret_variable_is_masked_whatever_it_looks_like(machine):
    machine.setenv("PGPASSWORD", "correct horse")
    machine.setenv("EDITOR", "battery staple")
    assert mask("tried correct horse, battery staple") == "tried [masked], battery staple"


def test_a_programs_output_also_loses_long_random_words_but_not_long_names():
    name = "test_migrating_the_schema_without_a_dry_run_v2"
    assert mask_output(f"{name} sent {SECRET}{SECRET}") == f"{name} sent [masked]"


@pytest.mark.parametrize("password", [SECRET, "swordfish", "two words"])
def test_a_failed_command_loses_what_followed_its_p(password):
    with pytest.raises(subprocess.CalledProcessError) as caught:
        subprocess.run([sys.executable, "-p", password], check=True)
    failure = of_exception(caught.value)
    assert "'-p', [masked]]" in failure.pattern
    assert password not in failure.note


@pytest.mark.parametrize("text", ["['mkdir', '-p', 'build']", "['ssh', '-p', '22']", "['tsc', '-p', './app']"])
def test_a_programs_output_keeps_a_folder_or_a_port_after_p(text):
    assert mask_output(text) == text


@pytest.mark.parametrize("form", ["password: {} was refused", "token={}", '"MAPS_KEY": "{}"'])
def test_a_programs_output_loses_a_plain_word_that_has_a_label(form):
    assert "swordfish" not in mask_output(form.format("swordfish"))


def test_a_labels_name_gives_its_value_away():
    assert grouping(labels={"db_password": "two words"}) == {"labels": {"db_password": "[masked]"}}


def test_the_shared_rules_apply_to_what_the_client_sends():
    assert [text for text, secret in SECRETS if secret in mask(text)] == []
    assert [text for text in ORDINARY if mask(text) != text] == []


@given(st.lists(st.sampled_from([*dict(SECRETS), *ORDINARY]), max_size=4), st.sampled_from([" ", "\n", ", "]))
def test_the_server_finds_nothing_more_to_mask_in_a_lesson_that_the_client_sends(parts, between):
    sent = safe_line(between.join(parts), 2000)
    assert secret_shapes.mask(sent) == sent
