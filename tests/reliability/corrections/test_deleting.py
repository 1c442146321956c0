import io

import pytest
from django.apps import apps
from django.urls import reverse

from inventory.models import AdminAction, Agent, Gap, Host
from reliability.alerts.notifications import announce
from reliability.channels.jobs import claim, deliver, forget_orphans
from reliability.channels.managing import add_channel
from reliability.corrections.deleting import start_deleting_agent
from reliability.corrections.voiding import start_voiding
from reliability.imports.importing import import_outcomes, undo_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Alert, Channel, Correction, Delivery, Domain, Import, Review, Run
from selfmodel_site.accounts.renaming import rename_agent
from selfmodel_site.models import ApiKey
from tests import full_site
from tests.api_cast import SIGNATURE, outcome, samples
from tests.cast import Api, Team, at, catch_up
from tests.selfmodel_site.backups import cast
from tests.stepping import all_disagreements, fix_steps, step

OURS = [
    model for app in ("inventory", "reliability", "selfmodel_site") for model in apps.get_app_config(app).get_models()
]


def address_of(thing):
    return reverse(f"delete-{thing._meta.model_name}", args=[thing.pk])


@pytest.fixture
def delete(admin):
    def delete(thing, **fields):
        return admin.post(address_of(thing), {"name": thing.name, "why": "a test", **fields}, follow=True).text

    return delete


def rows():
    return {model.__name__: set(model.objects.values_list("pk", flat=True)) for model in OURS}


def test_an_agent_goes_from_every_table_and_nothing_else_does(db, monkeypatch):
    """The backup's cast must fill every table, so a new one is tested here too."""
    cast.fill(samples=120)
    of_the_cast = rows()
    Api("scout").record(host="build-01", failurePattern="x", missing="jq", run="nightly")
    Team()
    before = {name: ids - of_the_cast[name] for name, ids in rows().items()}
    agent = Agent.objects.get(name="atlas")
    Channel.objects.create(agent=agent)
    Review.objects.update(agent=agent)
    fix_steps(monkeypatch, 1)
    job = start_deleting_agent(agent=agent, signature=SIGNATURE)
    while not step(job, 25):
        assert all_disagreements() == []
    changed = {name for name, ids in rows().items() if ids != before[name]}
    assert changed == {"AdminAction", "Correction", "SetupLink", "Identity", "Channel", "Delivery"}
    assert list(Channel.objects.values_list("agent", flat=True)) == [None, None]


@pytest.mark.parametrize("kind", [Domain, Host, Agent])
@pytest.mark.slow
def test_every_page_opens_during_a_deletion_and_after_it(admin, delete, monkeypatch, kind):
    addresses = full_site.fill()
    del addresses["plotly"]
    fix_steps(monkeypatch, 20)
    assert "is under way" in delete(kind.objects.earliest("id"))
    job, steps = Correction.objects.under_way().get(), 0
    while True:
        has_ended, steps = step(job, 20), steps + 1
        assert all_disagreements() == []
        if has_ended or steps % 3 == 0:
            assert {admin.get(address).status_code for address in addresses.values()} <= {200, 302, 403, 404, 405}
        if has_ended:
            break
    assert Review.objects.count() == 1


def test_the_page_counts_what_goes_and_wants_the_name_and_a_second_click_is_harmless(api, admin, delete):
    api.record_all([outcome(failurePattern="x")] * 3 + [outcome(voided=True), outcome("other")])
    domain = api.domain()
    losses = admin.get(address_of(domain)).context["losses"]
    assert losses == [("Domains", 1), ("Samples, voided ones too", 4), ("Lessons", 1)]
    assert "That is not the name" in delete(domain, name="other")
    assert "Deleted." in delete(domain)
    api.record()
    assert "deleted already" in delete(domain)
    assert [each["domain"] for each in samples(api)] == ["other", "database"]
    assert AdminAction.objects.values_list("by", "action", "why").get() == (
        "admin",
        "Deleted the domain “database” of “atlas”, with 4 samples",
        "a test",
    )


def test_a_domain_takes_the_gaps_and_runs_that_only_it_made(api, delete):
    for domain, name in (("other", "jq"), ("database", "jq"), ("database", "gh")):
        api.record(domain, host="rig", missing=name, run=name, failurePattern=f"said in {domain}")
    delete(api.domain())
    assert Gap.objects.values_list("what", "why", "count").get() == ("binary:jq", "said in other", 1)
    assert Run.objects.get().name == "jq"


def test_an_outcome_that_comes_during_a_deletion_starts_a_new_domain(api, delete, monkeypatch):
    api.record_all([outcome()] * 9)
    fix_steps(monkeypatch, 2)
    delete(api.domain())
    assert api.prompt() == ""
    api.record(success=True)
    assert api.read("self-model")["domains"]["database"]["sampleCount"] == 1
    assert step(Correction.objects.get(), 100)
    assert len(samples(api)) == 1


@pytest.mark.parametrize("kind", [Domain, Agent])
@pytest.mark.parametrize("told", [True, False])
def test_a_channel_that_heard_of_an_alert_hears_of_its_end(api, delete, kind, told):
    Channel.objects.create(url="https://hooks.example/selfmodel")
    api.record_all([outcome()] * 20)
    catch_up()
    if told:
        announce(Alert.objects.all())
    delete(kind.objects.get())
    assert (
        list(Delivery.objects.order_by("id").values_list("type", flat=True)) == ["alert.opened", "alert.closed"] * told
    )
    assert not told or f"The {kind.__name__.lower()} was deleted." in Delivery.objects.latest("id").text


def test_a_deleted_agents_own_channel_hears_the_end_and_nothing_else_and_then_goes(api, admin, delete, monkeypatch):
    url, sent = "https://hooks.example/selfmodel", []
    monkeypatch.setattr("reliability.channels.jobs.send", lambda url, message, **_: sent.append(message.text))
    own = add_channel(url=url, agent=Agent.objects.get(), name="its own", digest=True)
    api.record_all([outcome()] * 20)
    catch_up()
    announce(Alert.objects.all())
    delete(Agent.objects.get())

    assert not Agent.objects.exists()
    assert "its own" not in admin.get(reverse("channels")).text
    for_all = add_channel(url=url)
    Api("other").record_all([outcome()] * 20)
    catch_up()
    announce(Alert.objects.all())
    forget_orphans()
    while lease := claim(own.pk):
        deliver(lease)
    forget_orphans()

    assert ["The agent was deleted." in text for text in sent] == [False, True]
    assert list(Channel.objects.all()) == [for_all]


def test_a_host_leaves_its_samples_and_scores_and_their_retries_stay_duplicates(api, delete, monkeypatch):
    def imported():
        file = io.BytesIO(f"domain,success,host,date\ndatabase,false,rig,{at(0)}".encode())
        import_outcomes(agent="atlas", file=file, reporter="test", options=ImportOptions())
        return len(samples(api))

    api.survey("rig", binaries=["git"])
    batch = [outcome(success=n % 2 == 0, host="rig", id=str(n), missing="jq") for n in range(9)]
    api.record_all(batch)
    assert imported() == 10
    before = samples(api)
    fix_steps(monkeypatch, 2)
    delete(Host.objects.get())
    assert api.post("check", {"host": "rig", "needs": ["git"]}).status_code == 404
    while not step(Correction.objects.get(), 4):
        assert api.record_all(batch)["duplicates"] == 9
    assert (api.record_all(batch)["duplicates"], imported()) == (9, 10)
    assert api.post("self-model/outcome", batch[0] | {"host": "another"}).status_code == 409
    assert samples(api) == [each | {"host": None} for each in before]
    assert not Host.objects.exists()


def test_an_agents_keys_stop_at_once_and_its_name_is_free(api, delete, monkeypatch):
    api.record_all([outcome()] * 9)
    rename_agent(agent=api.agent, name="scout", by="admin")
    rename_agent(agent=api.agent, name="atlas", by="admin")
    api.agent.refresh_from_db()
    team = Team()
    fix_steps(monkeypatch, 2)
    assert "is under way" in delete(api.agent)
    assert "is under way" in delete(api.agent)
    assert api.get("self-model").status_code == 401
    assert {team.get("self-model", agent=name).status_code for name in ("atlas", "scout")} == {404}
    Api("atlas").record()
    while not step(Correction.objects.get(), 100):
        pass
    assert team.read("self-model", agent="atlas")["domains"]["database"]["sampleCount"] == 1


def test_the_last_agent_can_go(api, admin, delete):
    assert "It is the only agent" in admin.get(address_of(api.agent)).text
    assert "No agents yet" in delete(api.agent)
    assert (ApiKey.objects.count(), admin.get("/").status_code) == (0, 200)


@pytest.mark.parametrize("kind", [Domain, Host, Agent])
def test_nothing_is_deleted_from_under_another_correction(api, delete, monkeypatch, kind):
    api.record_all([outcome(host="rig")] * 9)
    fix_steps(monkeypatch, 2)
    start_voiding(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    before = rows()
    assert "“database” is busy" in delete(kind.objects.get())
    assert rows() == before
    assert api.record(host="rig")["domains"]["database"]["sampleCount"] == 8
    assert Host.objects.count() == 1


def test_a_secret_in_the_reason_is_masked(api, delete):
    delete(api.agent, why="it leaked postgres://app:hunter2@db/prod")
    assert AdminAction.objects.get().why == "it leaked postgres://app:[masked]@db/prod"


def test_an_agent_that_is_being_deleted_takes_no_new_name(api, admin, delete, monkeypatch):
    api.record_all([outcome()] * 9)
    fix_steps(monkeypatch, 2)
    delete(api.agent)
    assert "is being deleted" in admin.post(f"/settings/agents/{api.agent.pk}/rename/", {"name": "scout"}).text
    assert Api("scout").agent != api.agent


def test_an_agent_can_go_that_has_the_id_of_one_deleted_before_a_restore(api, delete):
    pk = api.agent.pk
    delete(api.agent)
    assert "Deleted." in delete(Agent.objects.create(pk=pk, name="scout", key="scout"))


def test_an_import_can_be_undone_while_its_host_is_deleted(api, delete, monkeypatch):
    api.survey("rig", binaries=["git"])
    file = io.BytesIO(b"id,domain,success,host\n" + b"".join(b"%d,db,false,rig\n" % n for n in range(9)))
    import_outcomes(agent="atlas", file=file, reporter="test", options=ImportOptions())
    fix_steps(monkeypatch, 2)
    delete(Host.objects.get())
    undo_import(job=Import.objects.get(), by="admin")
    work_on_imports()
    assert (Import.objects.get().state, samples(api)) == (Import.State.UNDONE, [])
    assert step(Correction.objects.get(), 100)
    assert not Host.objects.exists()
