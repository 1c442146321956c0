from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.faults.load import SURVEY, Writers, agrees_with_a_replay, single, stored_samples
from tests.live import Server


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Started together on an empty database, so that they race to migrate it too."""
    folder = tmp_path_factory.mktemp("pair")
    with closing(Server(folder)) as first, closing(Server(folder, beside=first)) as second:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.start, [first, second]))
        yield first, second


def test_sixteen_writers_on_one_new_domain_lose_no_sample(pair):
    key = pair[0].key("racers")

    writers = Writers(pair, key, count=16, each=20).run()

    assert writers.statuses == {200: 320}
    samples, score = stored_samples(pair[1], key), 0.8
    assert {sample["id"] for sample in samples} == writers.acknowledged
    for n, sample in enumerate(samples, 1):
        score += (sample["success"] - score) / (min(n, 10) + 2)
        assert sample["scoreAfter"] == pytest.approx(score, abs=0.000501)
    counts = [answer.json()["domains"]["deploy"]["sampleCount"] for answer in writers.answers.values()]
    assert sorted(counts) == list(range(1, 321))
    assert agrees_with_a_replay(pair[0])


@pytest.mark.slow
def test_agents_that_write_at_once_with_the_same_ids_each_get_their_own(pair):
    keys = [pair[0].key(f"agent {n}") for n in range(4)]

    with ThreadPoolExecutor(len(keys)) as pool:
        teams = list(pool.map(lambda key: Writers(pair, key, count=4, each=20).run(), keys))

    for key, writers in zip(keys, teams, strict=True):
        told = {name: answer.json()["sampleId"] for name, answer in writers.answers.items()}
        assert told == {sample["id"]: sample["sampleId"] for sample in stored_samples(pair[1], key)}
        counts = [answer.json()["domains"]["deploy"]["sampleCount"] for answer in writers.answers.values()]
        assert sorted(counts) == list(range(1, 81))
    assert agrees_with_a_replay(pair[0])


def test_late_samples_that_race_give_the_scores_of_a_replay(pair):
    def late(name):
        writer, n = map(int, name.split("."))
        return single(name, occurredAt=f"2025-01-01T00:{59 - n:02}:{writer % 4:02}Z")

    assert Writers(pair, pair[0].key("latecomers"), count=16, each=8, request=late).run().statuses == {200: 128}
    assert agrees_with_a_replay(pair[0])


def test_an_id_sent_by_many_at_once_is_stored_once(pair):
    key = pair[0].key("retriers")

    writers = Writers(pair, key, count=16, each=1, request=lambda name: single("same")).run()

    assert sorted(answer.json()["duplicate"] for answer in writers.answers.values()) == [False] + [True] * 15
    assert len(stored_samples(pair[0], key)) == 1


def test_two_surveys_of_one_host_that_arrive_together_both_take_effect(pair):
    key = pair[0].key("surveyors")
    for host in (f"host-{n}" for n in range(15)):

        def survey(name, host=host):
            section = "tools" if name == "0.0" else "binaries"
            return SURVEY, {"host": host, section: [{"name": section}]}

        assert Writers(pair, key, count=2, each=1, request=survey).run().statuses == {200: 2}
        inventory = pair[0].call(f"/v1/inventory?host={host}", key=key).json()
        assert [item["name"] for item in inventory["tools"] + inventory["binaries"]] == ["tools", "binaries"]


def test_sixty_four_connections_all_get_through(pair):
    server = pair[0]

    writers = Writers([server], server.key("crowd"), count=64, each=10).run()

    assert writers.statuses == {200: 640}
    assert "locked" not in server.log.read_text()
