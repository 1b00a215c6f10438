from kelma.terms.trends.stories import group_into_stories
from tests.support.trends import make_trend


def group_terms(post_ids_by_term, use_counts=None):
    """Return each story's terms, lead first. A term has one use per post, unless `use_counts` says otherwise."""
    texts = dict(enumerate(post_ids_by_term))
    trends = [
        make_trend(term_id, (use_counts or {}).get(text, len(post_ids_by_term[text])), 0, post_ids_by_term[text])
        for term_id, text in texts.items()
    ]
    stories = group_into_stories(trends, texts, words_per_post=10)
    return [[texts[trend.term_id] for trend in (story.lead, *story.members)] for story in stories]


def test_terms_in_the_same_posts_form_one_story():
    assert group_terms({"رسوم": range(40), "فرض": range(10), "مطر": range(38, 50)}) == [["رسوم", "فرض"], ["مطر"]]


def test_phrase_names_the_story_of_its_words():
    post_ids = {"كابل": range(22), "الكابل البحري": range(20), "بحري": range(20)}
    assert group_terms(post_ids) == [["الكابل البحري", "كابل", "بحري"]]


def test_chain_of_overlaps_does_not_merge_stories():
    assert group_terms({"ماتش": range(40), "حكم": range(25, 55), "قاضي": range(41, 60)}) == [["ماتش", "حكم"], ["قاضي"]]


def test_frequent_lead_is_compared_only_where_it_was_sampled():
    post_ids = {"رسوم": range(700, 1000), "فرض": range(0, 1000, 20)}
    assert group_terms(post_ids, {"رسوم": 1000}) == [["رسوم", "فرض"]]
