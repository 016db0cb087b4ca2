from concurrent.futures import ThreadPoolExecutor

import pytest

from benchlock.checks.maths import Reading, compare


@pytest.mark.parametrize(
    ("reply", "right", "wrong"),
    [
        (r"So it is \boxed{\frac{2}{4}}.", "0.5", "2"),
        (r"\boxed{3}. Wait, no. \boxed{4}", "4", "3"),
        (r"It is $(x+1)^2$.", "x^2+2x+1", "x^2+1"),
        (r"\boxed{\text{Evelyn}}", r"\text{Evelyn}", r"\text{Carla}"),
        ("The answer is **1,000**.", "1000", "1"),
        ("She has 3 bags, so she pays $12.", "12", "3"),
        (r"2\sqrt{3}", r"\sqrt{12}", "2"),
        (r"The answer is 2\pi.", r"2\pi", "2"),
        (r"Half of 8 is 4, so the answer is 4\sqrt{2} metres.", r"\sqrt{32}", "4"),
        ("First take 2^3 of them.\nThat leaves 5", "5", "8"),
        ("x^2 + 1", "1+x^2", "1"),
        ("The point is (1, 2).", "(1,2)", "(2,1)"),
        ("42.", "42", "4"),
    ],
)
def test_equal_answers_pass_and_others_fail(reply, right, wrong):
    assert compare(reply, [right]).equal
    assert not compare(reply, [wrong]).equal
    assert compare(reply, [wrong, right]).equal


def test_no_answer_and_two_answers_fail():
    assert compare("I cannot tell.", ["0"]) == compare("", ["0"]) == Reading(None, False)
    assert not compare(r"\boxed{3} or \boxed{4}", ["4"]).equal


def test_an_endless_answer_is_stopped_in_any_thread_and_spoils_no_other():
    replies = [r"\boxed{9^{9^{9^9}}}", r"\boxed{1}", r"\boxed{2}"]
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda reply: compare(reply, ["1"], timeout_s=1), replies))
    assert found == [Reading("9^{9^{9^9}}", False, True), Reading("1", True), Reading("2", False)]
    assert compare("1", ["1"]).equal


def test_a_target_that_cannot_work_is_refused():
    with pytest.raises(ValueError, match="target"):
        compare("1", [" "])
