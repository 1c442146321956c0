from reliability.corrections.domains import set_archived
from tests.api_cast import SIGNATURE, outcome, state
from tests.cast import Api


def test_a_new_agent_has_an_empty_self_model(api):
    assert api.read("self-model") == {"activeDomains": [], "weakDomains": [], "domains": {}}


def test_it_lists_every_domain_and_the_weak_ones_weakest_first(api):
    api.record_all([outcome("media"), outcome("docs", True, strategy="outline"), outcome("mail"), outcome("mail")])
    model = api.read("self-model")
    assert (model["activeDomains"], model["weakDomains"]) == (["media", "docs", "mail"], ["mail", "media"])
    assert model["domains"]["docs"] == {
        "reliabilityScore": 0.867,
        "sampleCount": 1,
        "successCount": 1,
        "knownFailurePatterns": [],
        "recommendedStrategies": ["outline"],
        "url": f"/domains/{api.domain('docs').pk}/",
    }


def test_the_names_can_be_had_alone(api):
    api.record_all([outcome("media"), outcome("docs", True)])
    assert api.read("self-model/domains") == {"activeDomains": ["media", "docs"], "weakDomains": ["media"]}


def test_an_archived_domain_keeps_its_history_but_is_neither_active_nor_weak(api):
    api.record()
    set_archived(domain=api.domain(), archived=True, signature=SIGNATURE)
    assert api.read("self-model/domains") == {"activeDomains": [], "weakDomains": []}
    assert state(api)["sampleCount"] == 1


def test_replies_hold_the_fifty_lessons_seen_last(api):
    api.record_all(outcome(failurePattern=f"error {n}") for n in range(53))
    reply = api.record(failurePattern="error 0")
    expected = ["error 0", *(f"error {n}" for n in range(4, 53))]
    assert reply["domains"]["database"]["knownFailurePatterns"] == state(api)["knownFailurePatterns"] == expected


def test_a_key_sees_only_its_own_agent(api):
    api.record()
    other = Api("other")
    assert other.read("self-model")["domains"] == {}
    assert other.read("self-model/samples")["items"] == []
    assert other.prompt() == ""
    assert other.get("self-model/samples", domain="database").status_code == 404
