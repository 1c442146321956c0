import pytest
from selfmodel_client.masking import mask, mask_output

SECRET = "v1olet7harbour9Qx2Lm4"


@pytest.mark.parametrize(
    "template",
    [
        "postgres://app:{}@db/main",
        "https://{}@example.org/repo.git",
        "Authorization: Basic {}",
        "header was Bearer {}",
        "AWS_SECRET_ACCESS_KEY={}",
        "GET /x?page=2&api_key={}&y=1",
        '{{"password": "two words {}"}}',
        "{{'access_token': '{}'}}",
        "x-api-key: {}",
        "login --password {} failed",
        "Command '['login', '--token', '{}']' returned 1",
        "curl -u app:{} failed",
        "Incorrect key sk-proj-{}",
        "ghp_{}",
        "eyJhbGciOiJIUzI1.{}.c2ln",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "token=\x1b[1m{}\x1b[0m",
    ],
)
def test_what_is_labelled_or_shaped_like_a_secret_is_masked(template):
    masked = mask(template.format(SECRET))
    assert SECRET not in masked
    assert "[masked]" in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'user_id'",
        "SyntaxError: Unexpected token: }",
        "the token expired before the password was checked",
        "max_tokens=4096 was too low",
        "see https://example.org:8443/commit/3f786850e387550fdab836ed7e6dc881de23001b",
        "duplicate key value violates unique constraint",
    ],
)
def test_ordinary_lessons_are_left_alone(text):
    assert mask(text) == text


def test_the_value_of_a_secret_variable_is_masked_whatever_it_looks_like(machine):
    machine.setenv("PGPASSWORD", "correct horse")
    machine.setenv("EDITOR", "battery staple")
    assert mask("tried correct horse, battery staple") == "tried [masked], battery staple"


def test_a_programs_output_also_loses_long_random_words_but_not_long_names():
    name = "test_migrating_the_schema_without_a_dry_run_v2"
    assert mask_output(f"{name} sent {SECRET}{SECRET}") == f"{name} sent [masked]"
