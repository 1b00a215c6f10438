from kelma.terms.regrouping import TermGroup, plan_key_transfers, plan_regrouping


def test_regrouping_preserves_term_ids_and_reviewed_terms():
    groups = [
        TermGroup(1, "وكتاب", False, {10: "كتاب"}),
        TermGroup(2, "بكتاب", False, {20: "كتاب"}),
        TermGroup(3, "لكتاب", True, {30: "كتاب"}),
        TermGroup(4, "حلو", False, {40: "حلو", 41: "حلوان"}),
    ]
    assert plan_regrouping(groups, {"حلو"}) == ({1: "كتاب"}, {20: "كتاب", 41: "حلوان"})


def test_only_a_verdict_on_an_uncommon_word_takes_the_key_of_its_family():
    groups = [
        TermGroup(1, "يهنج", True, {10: "هنج"}, "novel"),
        TermGroup(2, "يهنك", True, {20: "هنك"}, "misspelled"),
        TermGroup(3, "عااش", True, {30: "عاش"}, "novel"),
        TermGroup(4, "يشلفط", False, {40: "شلفط"}),
    ]
    assert plan_key_transfers(groups) == {"هنج": 1}
