from inventory.models import Gap, Host


def git(version, **fields):
    return {"name": "git", "version": version, **fields}


def matrix(person, **query):
    context = person.get("/hosts/", query).context
    hosts = [host.name for host in context["columns"]]
    return {row.name: dict(zip(hosts, (cell.state for cell in cells), strict=True)) for row, cells in context["rows"]}


def test_the_matrix_tells_missing_broken_and_other_versions_apart(viewer, api):
    api.survey("a", binaries=[git("2"), "jq", "ffmpeg", "curl"])
    api.survey("b", binaries=[git("2"), "jq", "curl"])
    api.survey("c", binaries=[git("1"), {"name": "jq", "available": False}, "ffmpeg", "curl"])
    api.send("inventory/gaps", host="a", what="ffmpeg", why="crashes")
    assert matrix(viewer, drift="on") == {
        "ffmpeg": {"a": "broken", "b": "missing", "c": "usual"},
        "jq": {"a": "usual", "b": "usual", "c": "broken"},
        "git": {"a": "usual", "b": "usual", "c": "other"},
    }
    assert list(matrix(viewer, q="CUR")) == ["curl"]


def test_among_many_hosts_the_odd_one_comes_first_and_is_named(viewer, api):
    for n in range(25):
        api.survey(f"host-{n:02}", binaries=["git"] if n == 24 else ["git", "jq"])
    row = matrix(viewer)["jq"]
    assert (len(row), next(iter(row.items()))) == (6, ("host-24", "missing"))
    assert "not on host-24 (atlas)" in viewer.get("/hosts/").text


def test_any_two_snapshots_are_compared(viewer, api):
    first, _, last = (api.survey(binaries=each)["snapshotId"] for each in ([git("1"), "jq"], [], [git("2"), "rg"]))
    address = f"{Host.objects.get().get_absolute_url()}difference/"
    difference = viewer.get(address, {"from": first, "to": last}).context["difference"]
    assert difference.labels() == {"added": ["binary:rg"], "removed": ["binary:jq"], "changed": ["binary:git"]}
    assert viewer.get(address, {"to": api.survey("elsewhere")["snapshotId"]}).status_code == 404


def test_the_download_is_what_the_agent_reads(viewer, api):
    api.survey(binaries=["git"])
    download = viewer.get(f"{Host.objects.get().get_absolute_url()}capabilities.md")
    assert download.text == api.get("inventory.md", host="build-01").text


def test_an_archived_host_leaves_the_matrix_until_it_reports_again(reviewer, api):
    api.survey(binaries=["git"])
    reviewer.post(f"{Host.objects.get().get_absolute_url()}archive/")
    assert matrix(reviewer) == {}
    api.survey(binaries=["git"])
    assert list(matrix(reviewer)) == ["git"]


def test_gaps_are_ranked_by_reports_and_hosts(viewer, api):
    for what, hosts in [("once", "a"), ("often", "aaa"), ("widely", "ab")]:
        for host in hosts:
            api.send("inventory/gaps", host=host, what=what, why="none")
    assert [group.latest.what for group in viewer.get("/gaps/").context["groups"]] == ["widely", "often", "once"]


def test_a_reviewer_logs_resolves_and_reopens_a_gap(reviewer, api):
    form = {"agent": api.agent.pk, "host": "a", "new_host": "on", "what": "print", "why": "no printer", "token": "t"}
    address = reviewer.post("/gaps/log/", form).url
    reviewer.post("/gaps/log/", form)
    assert Gap.objects.get().count == 1
    reviewer.post(address)
    assert "no printer" not in api.prompt(host="a")
    reviewer.post(address, {"reopen": ""})
    assert "- print: no printer" in api.prompt(host="a")


def test_reopening_a_gap_leaves_its_host_archived(reviewer, api):
    api.send("inventory/gaps", host="a", what="print", why="no printer")
    gap = Gap.objects.get()
    reviewer.post(gap.get_absolute_url())
    reviewer.post(f"{gap.host.get_absolute_url()}archive/")
    reviewer.post(gap.get_absolute_url(), {"reopen": ""})
    assert (Gap.objects.open().count(), Host.objects.current().count()) == (1, 0)


def test_a_host_that_did_not_look_is_not_counted_as_missing(viewer, api):
    api.survey("has", binaries=["kubectl"], lookedFor=["kubectl"])
    api.survey("lacks", binaries=[], lookedFor=["Kubectl"])
    api.survey("unasked", binaries=[], lookedFor=["git"])
    assert matrix(viewer) == {"kubectl": {"has": "usual", "lacks": "missing", "unasked": "unknown"}}
    page = viewer.get("/hosts/").text
    assert "not on lacks" in page
    assert "not looked for" in page
