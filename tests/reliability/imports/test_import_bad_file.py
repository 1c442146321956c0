import pytest
from django.core.management import CommandError

from inventory.models import Agent
from reliability.models import Domain

CSV = "domain,success,note\ndatabase,true,\n"
JSON = '{"domain": "database", "success": true}\n'


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (f"{CSV}database,maybe,", "Line 3, column success: what does each of these mean? “maybe” (1 row)"),
        (f"{CSV}database,,", "Line 3, column success: what does each of these mean? a blank"),
        (f"{CSV} ,true,", "Line 3, column domain: is required"),
        (f"{CSV}{'x' * 101},true,", "Line 3, column domain: must be at most 100"),
        (f'Title\n\n{CSV}\na,true,"two\nlines"\nb,2,', "Line 8, column success"),
        (f"{CSV}database,true,one, two", "Line 3: more cells than the header"),
        (f'{CSV}database,true,"open\ndatabase,true,', "Line 3: not valid CSV"),
        ("domain,success,Domain\na,true,b", "Line 1, column domain: it appears twice"),
        ("domain,success,id\na,true,x\na,false,x", "Line 3, column id: "),
        ("task,passed\ndatabase,true", "What is the domain? Its columns are: task, passed."),
        ("domain,success,note\na,1,\nTotal,1,", "Line 3 looks like a total"),
        ("domain;success\na;1\nb;1\n GRAND TOTAL: ;2\n", "Line 4 looks like a total"),
        ("note,domain,success\n,a,0\n,Totals,0.0%\n,b,1", "Line 3 looks like a total"),
        ("just a note", "No header row was found. The file must be CSV, "),
        (f'{JSON}\n{{"domain": "a", "success": tru}}', "Line 3, column 28: not valid JSON"),
        (f"{JSON[5:]}{JSON}", "Line 1, column 1: not valid JSON"),
        (f"{JSON}[1]", "Line 2: each line must be one JSON object"),
        (f'{JSON}{{"domain": ["a"], "success": true}}', "Line 2, column domain: must be text"),
        (f'{JSON}{{"domain": "a"}}', "Line 2, column success: what does each of these mean? a blank"),
        ('{"domain": "a", "success": 1, "domain": "b"}', "Line 1, column domain: it appears twice"),
        (" \n", "The file is empty"),
        (b"\x89PNG\x81\x8d\x00\xff", "not UTF-8, UTF-16 or Windows-1252"),
    ],
)
def test_a_bad_file_names_its_fault_and_stores_nothing_not_even_the_agent(run_import, content, complaint):
    with pytest.raises(CommandError, match="Nothing was stored") as refused:
        run_import(content, agent="newcomer")
    assert complaint in str(refused.value)
    assert not Domain.objects.exists()
    assert not Agent.objects.filter(name="newcomer").exists()


def test_a_conflict_in_a_later_batch_stores_none_of_the_earlier_ones(api, run_import):
    api.record(id="taken")
    with pytest.raises(CommandError, match="Line 1003, column id: "):
        run_import("domain,success,id\n" + "database,1,\n" * 1001 + "database,1,taken")
    assert (api.domain().sample_count, api.agent.samples.count()) == (1, 1)


def test_a_complaint_is_safe_to_print(run_import):
    with pytest.raises(CommandError, match=r"mean\? “red alert” "):
        run_import('domain,success\ndatabase,"\x1b[31mred\nalert"')
