import pytest

from kinesica.rating.counting import left_out
from kinesica.rating.entries import Entry, Question


def answers(rater, votes, passed=0, failed=0):
    def entry(kind, expected=None):
        return Entry("", rater, Question(kind, 0, [], expected=expected), 0, "first", 0, 0, False)

    checks = [entry("check", "first")] * passed + [entry("check", "second")] * failed
    return [entry("vote")] * votes + checks


@pytest.mark.parametrize(
    ("passed", "failed", "out"),
    [(0, 1, False), (1, 1, False), (0, 2, True), (5, 2, True), (6, 2, False), (9, 4, True)],
)
def test_a_longer_study_forgives_more_slips(passed, failed, out):
    assert ("bo" in left_out(answers("ana", 40) + answers("bo", 40, passed, failed))) == out


@pytest.mark.parametrize(
    ("own", "others", "out"),
    [(40, 0, False), (40, 1, False), (40, 19, False), (40, 20, True), (6, 5, False), (6, 6, True)],
)
def test_an_inattentive_rater_is_left_out_once_others_have_given_enough(own, others, out):
    careless = answers("bo", own, failed=2) + answers("cy", 50, failed=2)
    assert ("bo" in left_out(careless + answers("ana", others))) == out
