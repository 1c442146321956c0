import re


def test_a_voided_sample_stays_visible_and_leaves_the_score_and_lessons(reviewer, correct, api):
    api.record(success=True)
    mistake = api.record(failurePattern="the rig was down")["sampleId"]
    address = api.domain().get_absolute_url()
    page = correct(f"{address}void/?sample={mistake}", newest=mistake).text
    assert '<tr class="voided">' in page
    state = api.read("self-model")["domains"]["database"]
    assert (state["reliabilityScore"], state["sampleCount"], state["knownFailurePatterns"]) == (0.867, 1, [])
    assert api.domain().log.values_list("by", "action", "why").get() == (
        "reviewer",
        f"Voided sample {mistake}",
        "a good reason",
    )
    assert "a good reason" in page

    correct(f"{address}unvoid/?sample={mistake}", newest=mistake)
    assert "the rig was down" in api.prompt()


def test_a_filtered_set_is_voided_as_previewed(reviewer, correct, api):
    for host in ("rig", "rig", "other"):
        api.record(host=host)
    address = f"{api.domain().get_absolute_url()}void/?host=rig"
    preview = reviewer.get(address)
    assert "Void 2 samples" in preview.text
    api.record(host="rig")
    correct(address, newest=preview.context["form"].initial["newest"])
    assert [each.voided for each in api.domain().samples.order_by("id")] == [True, True, False, False]


def test_a_filter_that_cannot_be_read_voids_nothing(correct, api):
    newest = api.record()["sampleId"]
    correct(f"{api.domain().get_absolute_url()}void/?since=soon", newest=newest)
    assert api.domain().sample_count == 1


def test_a_correction_needs_a_reason(correct, api):
    newest = api.record()["sampleId"]
    assert "This field is required" in correct(f"{api.domain().get_absolute_url()}void/", newest=newest, why=" ").text
    assert api.domain().sample_count == 1


def test_a_domain_with_every_sample_voided_is_as_if_it_had_never_come(reviewer, correct, api):
    newest = api.record()["sampleId"]
    address = api.domain().get_absolute_url()
    assert "Every sample is voided" in correct(f"{address}void/", newest=newest).text
    assert api.read("self-model") == {"activeDomains": [], "weakDomains": [], "domains": {}}
    assert api.record("other", True)["weakDomains"] == []
    assert reviewer.get(f"{address}chart/", {"range": "all"}).json()["scores"] == []


def test_the_log_undoes_exactly_the_set_that_was_voided(reviewer, viewer, correct, api):
    def voided():
        return "".join(api.domain().samples.filter(voided=True).order_by("id").values_list("external_id", flat=True))

    def undos():
        return re.findall(r'href="(\S+)">Undo', reviewer.get(address).text)

    ids = {name: api.record(id=name, host="rig", voided=name == "a")["sampleId"] for name in "abcde"}
    address, newest = api.domain().get_absolute_url(), ids["e"]
    correct(f"{address}void/?sample={ids['b']}", newest=newest)
    assert "Voided 3 samples" in correct(f"{address}void/?host=rig", newest=newest).text
    undo, _ = undos()
    assert [each.external_id for each in viewer.get(undo.replace("unvoid/", "")).context["page"].samples] == list("edc")
    assert "Undo" not in viewer.get(address).text

    for action in ("unvoid", "void"):  # It is now voided for another reason.
        correct(f"{address}{action}/?sample={newest}", newest=newest)
    assert "Restore 2 samples" in reviewer.get(undo).text
    correct(undo, newest=newest)
    assert voided() == "abe"
    assert undo not in undos()


def test_a_list_offers_to_restore_whenever_it_has_a_voided_sample(reviewer, api):
    def offers(host):
        page = reviewer.get(api.domain().get_absolute_url(), {"host": host}).text
        return re.findall(r">((?:Void|Restore) [\w ]+)…<", page)

    for host, voided in (("a", False), ("b", True), ("c", False), ("c", True)):
        api.record(host=host, voided=voided)
    assert list(map(offers, "abc")) == [["Void these"], ["Restore these"], ["Void these", "Restore the voided ones"]]
