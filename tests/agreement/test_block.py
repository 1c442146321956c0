from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client.prompts import composing

from reliability.lessons import RankedTexts
from reliability.prompts import compose
from reliability.prompts.block import Parts, WeakDomain
from reliability.schemas import BlockParts

words = st.text("ab #-é🙂", min_size=1, max_size=30)


@st.composite
def ranked_texts(draw):
    texts = draw(st.lists(words, max_size=5))
    ranks = draw(st.permutations(range(len(texts))))
    return RankedTexts(list(zip(ranks, texts, strict=True)), len(texts) + draw(st.sampled_from([0, 0, 1, 1200])))


domains = st.builds(
    WeakDomain, words, st.integers(0, 74), st.sampled_from([1, 2, 5000]), ranked_texts(), ranked_texts()
)


@given(st.builds(Parts, st.lists(domains, max_size=3), ranked_texts(), st.just("") | words), st.integers(0, 900))
def test_the_same_lines_survive_any_size_limit(parts, limit):
    as_sent = BlockParts.model_validate(parts, from_attributes=True).model_dump(mode="json")
    assert composing.compose(as_sent, limit) == compose(parts, limit).text
