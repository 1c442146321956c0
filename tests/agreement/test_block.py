from hypothesis import given, settings
from hypothesis import strategies as st
from selfmodel_client.prompt_block import Block

from reliability.api.planning_schemas import BlockParts
from reliability.lessons.selection import ranks as ranks_for
from selfmodel_common.shared.block_layout import KeptDomain, Parts, RankedTexts, WeakDomain, compose

words = st.text("ab #-é🙂", min_size=1, max_size=30)


@st.composite
def ranked_texts(draw):
    texts = draw(st.lists(words, max_size=5))
    ranks = draw(st.permutations(ranks_for(draw(st.integers(0, 2)))[: len(texts)]))
    return RankedTexts(list(zip(ranks, texts, strict=True)), len(texts) + draw(st.sampled_from([0, 0, 1, 1200])))


domains = st.builds(
    WeakDomain, words, st.integers(0, 74), st.sampled_from([1, 2, 5000]), ranked_texts(), ranked_texts()
)


some_domains, kept = st.lists(domains, max_size=3), st.builds(KeptDomain, words, ranked_texts(), ranked_texts())
every_part = some_domains, ranked_texts(), st.just("") | words, st.lists(kept, max_size=2), some_domains, st.booleans()
mistakes = st.lists(words, max_size=10).map(lambda lines: RankedTexts(list(enumerate(lines)), len(lines)))


def as_sent(parts):
    return Block({"parts": BlockParts.model_validate(parts, from_attributes=True).model_dump(mode="json")})


@given(st.builds(Parts, *every_part, mistakes), st.none() | st.integers(0, 1200))
def test_the_same_lines_survive_any_size_limit(parts, limit):
    assert as_sent(parts).shortened(limit) == compose(parts, limit).text


@settings(max_examples=25)
@given(st.integers(1, 1500), st.none() | st.integers(0, 12_000))
def test_the_same_names_survive_in_a_brief_block(count, limit):
    parts = Parts([WeakDomain(f"domain {n}", 50, 1, RankedTexts(), RankedTexts()) for n in range(count)], brief=True)
    assert as_sent(parts).shortened(limit) == compose(parts, limit).text
