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
