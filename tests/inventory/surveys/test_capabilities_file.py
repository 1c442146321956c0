from tests.inventory.cast import HOST, report


def markdown(api, **query):
    return api.get("inventory.md", host=HOST, **query).text


def test_the_file_has_five_sections_and_one_line_an_item(api):
    api.survey(
        sessionId="s1",
        skills=[
            {"name": "pdf", "description": "Read PDFs", "produces": "text", "available": False, "detail": "no OCR"}
        ],
        tools=[{"name": "Bash", "description": "Run\ncommands"}],
        binaries=["jq", {"name": "git", "path": "/usr/bin/git", "version": "2.39.5"}],
    )
    report(api, "convert video", "no ffmpeg")
    assert markdown(api).split("\n\n") == [
        "# Capabilities of build-01",
        "last_updated: 2026-05-31T12:00:00Z\nsession_id: s1",
        "## Skills\n- pdf: Read PDFs → text (UNAVAILABLE: no OCR)",
        "## Tools\n- Bash: Run commands",
        "## Nodes\nNone: standalone mode.",
        "## System\n- git 2.39.5\n- jq",
        "## Gaps\n- convert video | no ffmpeg | 2026-05-31\n",
    ]


def test_a_session_gets_its_own_file(api):
    api.survey(sessionId="a", nodes=["phone"])
    api.survey(sessionId="b", nodes=[])
    assert "## Nodes\n- phone\n" in markdown(api, sessionId="a")


def test_a_long_description_is_cut_short(api):
    api.survey(skills=[{"name": "pdf", "description": "word " * 400}])
    assert max(map(len, markdown(api).splitlines())) < 200


def test_stored_text_opens_no_heading_and_adds_no_field_to_a_gap(api):
    api.survey(tools=[{"name": "## Gaps", "description": "x\n## Skills"}])
    report(api, "# a | b", "cat | wc")
    assert {r"- \## Gaps: x ## Skills", r"- \# a \| b | cat \| wc | 2026-05-31"} <= set(markdown(api).splitlines())


def test_the_hosts_page_offers_the_same_file(api, viewer):
    api.survey(binaries=["git"])
    download = viewer.get(f"/hosts/{api.agent.hosts.get().pk}/capabilities.md")
    assert download.text == markdown(api)
    assert "capabilities.md" in download["Content-Disposition"]
