"""The newest scorers of text and numbers: right answers pass, and a different number never does."""

import random
from decimal import Decimal

import pytest

from benchlock import FormatError, Scenario
from benchlock.core.versions import NEWEST
from benchlock.scorers.built_in import BUILT_IN, scorer_class


def passes(name, reply, target, version=None, **options):
    scorer = scorer_class(name, version or NEWEST[name])(**options)
    try:
        return scorer.score(scorer.parse(reply), Scenario(id="1", target=[target])).passed
    except FormatError:
        return False


# Each reply, a target that it meets, and one that it does not.
CASES = {
    "math": [
        (r"3 \times 10^{-19}", "3e-19", r"1.6 \times 10^{-19}"),
        ("0.0000003", r"3 \cdot 10^{-7}", "0.0000001"),
        ("It is 1.6 \N{MULTIPLICATION SIGN} 10⁻¹⁹ J.", "1.6e-19", "0"),
        ("1e-7", 1e-7, 2e-7),
        (r"\boxed{(10^{-30}, 2)}", r"(0.1^{30}, 2)", r"(10^{-31}, 2)"),
        (r"\boxed{10^{-40}\pi}", r"\frac{\pi}{10^{40}}", r"10^{-41}\pi"),
        (r"\boxed{10^{-20}x}", r"\frac{x}{10^{20}}", r"10^{-21}x"),
        (r"6.02 \times 10^{23}", "602" + "0" * 21, "602" + "0" * 20 + "1"),
        ("1.0000001", "1.00000010", "1"),
        ("0.333333", r"\frac13", "0.3333333"),
        ("1.414214", r"\sqrt{2}", "1.4142136"),
        ("0.33", r"\frac{33}{100}", r"\frac13"),
        (r"$0.1\overline{6}$", r"\frac16", "0.16"),
        ("101_3", "101_{3}", "101_2"),
        ("So it is 101₂.", "101_2", "101_3"),
        ("The answer is 101 in base 3.", "101_3", "101_2"),
        (r"\boxed{101_{\text{two}}}", "101_2", "101_3"),
        (r"\boxed{101}", "101_2", "110_2"),
        (r"\boxed{1A_{16}}", "0x1a", "A1_{16}"),
        ("$2n = 24$, and so on.\n\nFinal Answer: **58**", "58", "24"),
        ("$2n = 24$. **Final Answer:** 58", "58", "24"),
        (r"\(2n = 24\). **Answer: -58**", "-58", "58"),
        ("$2n = 24$, so there are **58** apples.", "58", "24"),
        ("To answer this, take $2n = 24$. That leaves 58.", "58", "24"),
        ("The answer is 58, since $2n = 24$.", "58", "24"),
        ("$n = 2$\n### Final Answer\n**$\\frac{3}{4}$**", "0.75", "2"),
        (r"$n = 2$. The answer is **2\sqrt{3}**.", r"\sqrt{12}", "2"),
        (r"First \boxed{24}. Final answer: 58", "58", "24"),
        ("**Answer:** There are **58** ways, by rule 2.", "58", "2"),
        ("Answer: 58\n\nExplanation: $2n = 24$.", "58", "24"),
        ("Answer: 12 apples and 46 pears make 58.", "58", "12"),
        ("**Answer:**\n1. First, 3 + 4 = 7\n2. So we get 58", "58", "1"),
        (r"\boxed{\frac 5 9}", "5/9", "5"),
        (r"\boxed{\frac{1}{2} mv^2}", r"\frac{mv^2}{2}", "0.5"),
        ("The answer is 5. Wait, it is 6.", "6", "5"),
        ("It was $5 and is now $12.", "12", "5"),
        ("Final answer: **$1,250.50**", "1250.5", "1"),
        ("Answer:58 (see step 2)", "58", "2"),
        ("答案是58。", "58", "5"),
        ("58 is the value of $n$.", "58", "n"),
        ("The answer is Evelyn.", r"\text{Evelyn}", r"\text{Carla}"),
        ("The answer is 3 or 4.", "3, 4", "4"),
        (r"$\boxed{3}$ is n, and so the total is $\boxed{4}$", "4", "3"),
        ("The answer is \N{MINUS SIGN}8.", "-8", "8"),
        ("**Answer:** She makes $18 from 9 eggs.", "18", "9"),
        ("Answer: $18 for the 9 eggs", "18", "9"),
        ("Answer: She makes $18.\n\nExplanation: she sells 9.", "18", "9"),
        ("Answer: After getting 20 from Al, she has 250 + 20 = 270.", "270", "20"),
        ("Answer: Over 6 hours, she walks 84 miles.", "84", "6"),
        ("Answer: The 3 boxes from 2 shops cost $12.", "12", "3"),
        ("Final answer: 3 hours 20 minutes", r"3 \text{ hours } 20 \text{ minutes}", "3"),
        ("It takes 3 hours and 20 minutes.", "3 h 20 min", "20"),
        ("Final answer: 5 feet 6 inches", "5 ft 6 inches", "5"),
        (r"\boxed{5 \text{ feet } 6 \text{ inches}}", "5 feet 6 inches", "6 feet 5 inches"),
        ("Final answer: 3 and a half hours", "3.5", "3"),
        ("The answer is 8, or possibly 9.", "8, 9", "8"),
        ("The answer is 8, but it could be 9.", "8, 9", "8"),
        ("The answer is 8 (or maybe 9).", "8, 9", "8"),
        ("The answer is 8. Probably 2 are left over.", "8", "2"),
        ("Final answer: at least 12", r"x \geq 12", "12"),
        ("The answer is 12 or more.", "at least 12", "12"),
        ("The answer is less than $12.", "x < 12", "12"),
        (r"\boxed{\text{at most } 12}", "at most 12", "12"),
        ("So she needs at least 12 buses.", "12", "13"),
        (r"\boxed{30 \text{ radians}}", "30", r"30^\circ"),
        ("It is 30°.", r"30 \text{ degrees}", r"30 \text{ rad}"),
        ("It is 5 cents.", "5", r"\$5"),
        ("It is 41, not 42.", "41", "42"),
        ("6 * 7 = 42, less 1 is 41. So the answer is not 42.", "41", "42"),
        (r"So x cannot be $\boxed{3}$.", "3", "4"),
        (r"\boxed{42} Wait, that's wrong. The answer is 43.", "43", "42"),
        (r"$\boxed{42}$. Actually, it is 43.", "43", "42"),
        (r"\boxed{42} Wait, let me check. For n = 1 the answer is 1. Good.", "42", "1"),
        ("2**3", "8", "23"),
        (r"\boxed{2(3)}", "6", "5"),
        ("It takes 2 1/2 hours.", "2.5", "0.5"),
        ("2½", r"\frac52", "2"),
        (r"\boxed{12.5\%}", "0.125", "1.25"),
        ("12.5", r"12.5\%", r"125\%"),
        ("0.5%", "0.005", r"\frac12"),
        (r"\boxed{33\frac{1}{3}\%}", r"\frac13", "33"),
        (r"\boxed{2 \text{ million}}", "2,000,000", "2"),
        ("About 2.5 million people.", "2500000", "2.5"),
        (r"\boxed{5 \text{ cm}}", r"5 \text{ centimeters}", r"5 \text{ m}"),
        ("It is 5 km.", "5", r"5 \text{ m}"),
        ("The area is 24 m^2.", "24", "2"),
        (r"\boxed{9.8 \, \text{m/s}^2}", "9.8", "2"),
        (r"\boxed{4t}", r"t \cdot 4", "4"),
        (r"\boxed{90^\circ}", "90", "9"),
        (r"\boxed{\frac{1}{3} \approx 0.33}", r"\frac13", "0.33"),
        (r"\boxed{12\,500}", "12{,}500", "512"),
        (r"\boxed{x = 0.5}", r"\frac12", "0.5000001"),
        (r"\boxed{[0.5, \infty)}", r"\left[\frac12, \infty\right)", r"(0.5, \infty)"),
        (r"\boxed{\log_2(8)}", "3", "16"),
        (r"\boxed{1 + 2i}", "2i+1", "1 - 2i"),
        (r"\boxed{\textbf{(C)}}", r"\text{(C)}", r"\text{(D)}"),
        (
            r"\boxed{\begin{pmatrix} 0.5 \\ 2 \end{pmatrix}}",
            r"\begin{pmatrix} 1/2 \\ 2 \end{pmatrix}",
            r"\begin{pmatrix} 0.5000001 \\ 2 \end{pmatrix}",
        ),
    ],
    "f1": [
        ("275", "275.", "2.75"),
        ("8", "8.0", "-8"),
        ("\N{MINUS SIGN}8", "-8", "8"),
        ("1/2", "½", "12"),
        (".5", "0.5", "5"),
        ("$1,250.50", "1250.5", "125050"),
        ("3:45", "3:45.", "345"),
        ("10\N{EN DASH}20", "10-20", "1020"),
        ("2²", "2^2", "22"),
        ("B", "b.", "B-"),
        ("AB-", "ab-", "AB"),
        ("Vitamin", "a vitamin", "Vitamin A"),
        ("vitamin a deficiency", "Vitamin A deficiency", "Vitamin C deficiency"),
        ("Vitamin deficiency", "A vitamin deficiency", "Vitamin A deficiency"),
        ("once upon a time", "Once Upon A Time", "once"),
        (r"\boxed{Paris}", "Paris", "boxed"),
        (r"$\boxed{\text{New York}}$", "New York", "York"),
        ("Jean Paul Sartre", "Jean-Paul Sartre", "Jean Sartre"),
        ("A-list", "a-list", "list"),
        ("5km", "5 km", "5 m"),
        ("2,500,000", "2.5 million", "2.5"),
        ("C++", "c++", "C"),
        ("The U.S. in 1969!", "US in 1969", "US in 196.9"),
        ("COVID-19", "covid19", "covid"),
        ("零下-8度", "零下-8度。", "零下8度"),
    ],
    "contains": [
        ("142", "142", "42"),
        ("Nigeria", "Nigeria", "Niger"),
        ("Nigeria borders **Niger**.", "Niger", "order"),
        ("_Niger_'s capital", "Niger", "cap"),
        ("It is 42.5.", "42.5", "42"),
        ("It is 0.42", ".42", "42"),
        ("It is -42.", "-42", "42"),
        ("x=-42", "-42", "42"),
        ("- 42", "42", "-42"),
        ("a loss of -$5", "-5", "$5"),
        ("Type A+", "A+", "A"),
        ("1,042", "1042", "1"),
        ("42,000", "42000", "42"),
        ("42.00kg", "42", "4"),
        ("3/42", "3/42", "42"),
        (r"\frac{3}{42}", "3/42", "42"),
        ("2^{42}", "2^42", "42"),
        ("42 million", "42 million", "42"),
        ("1939-1945", "1945", "-1945"),
        ("[1,2,3]", "2", "12"),
        ("H2O", "H2O", "2"),
        ("H₂O", "H2O", "H"),
        ("2,000,000", "2 million", "2 billion"),
        ("It is $1.5 Billion.", "1,500,000,000", "1.5"),
        ("5km", "5 km", "5 m"),
        ("It is 2.5 kg.", "2.5kg", "5kg"),
        ("**New** York", "New York", "New Yor"),
        ("*New* `York`", "New York", "ew York"),
        ("Step 1 **500**", "500", "1500"),
        (r"\boxed{2}\boxed{3}", "3", "23"),
        ("2*3*4", "3", "234"),
        ("Call init.", "init", "__init__"),
        ("I use C++.", "C++", "C"),
        ("C++17 or C#", "C++", "C"),
        ("It costs $50.", "$50", "$5"),
        ("It costs US$5.00.", "$5", "$50"),
        ("15%", "15%", "5%"),
        ("Python 3.10", "Python 3.10", "Python 3.1"),
        ("I can't", "can't", "can"),
        ("首都是北京市。", "北京", "南京"),
        ("答案是142个", "142", "42"),
        ("温度是-8度", "-8", "8"),
        ("首都是Paris。", "Paris", "Par"),
        ("一共十三个", "十三", "三"),
        ("インドネシアです", "インドネシア", "インド"),
        ("서울입니다", "서울", "부산"),
        ("เมืองหลวงคือกรุงเทพมหานคร", "กรุงเทพ", "เม"),
        ("भारतीय", "भारतीय", "भारत"),
        ("Нигерия", "Нигерия", "Нигер"),
    ],
    "last_number": [
        ("101_{2} is 5", "5", "2"),
        ("It is minus 5.", "-5", "5"),
        ("-**5**", "-5", "5"),
        ("5万", "50000", "5"),
        ("3 lakh", "300000", "3"),
        ("**2** million", "2000000", "2"),
        ("3 then \u0661\u0662", "12", "3"),
        (f"{10**30 + 1}/2", f"{10**30 // 2}.5", str(10**30 // 2)),
    ],
}


@pytest.mark.parametrize(
    ("name", "reply", "right", "wrong"),
    [(name, *case) for name, cases in CASES.items() for case in cases],
)
def test_a_reply_meets_the_right_target_alone(name, reply, right, wrong):
    assert (passes(name, reply, right), passes(name, reply, wrong)) == (True, False)


@pytest.mark.parametrize(
    "reply", ["The answer is not 42.", "It isn't $42$.", r"The answer is not $\boxed{42}$."]
)
def test_a_number_that_is_denied_is_no_answer(reply):
    assert not passes("math", reply, "42")


NUMBER, SCALE = {"pattern": "A: (.+)", "compare": "number"}, {"choices": ["1", "2", "5"]}


@pytest.mark.parametrize(
    ("name", "version", "reply", "target", "options"),
    [
        ("math", 1, "0.0000003", "0.0000001", {}),
        ("math", 1, "101_3", "101_2", {}),
        ("f1", 1, "275", "2.75", {}),
        ("contains", 1, "Nigeria", "Niger", {}),
        ("last_number", 2, "101₂", "101", {}),
        ("last_number", 2, "101_{2}", "2", {}),
        ("last_number", 2, "2 dozen", "2", {}),
        ("last_number", 2, "±5", "5", {}),
        ("regex", 2, "A: 101₂", "101", NUMBER),
        ("multiple_choice", 2, "Answer: .5", "5", SCALE),
        ("multiple_choice", 2, "Answer: 1/7", "1", SCALE),
        ("multiple_choice", 2, "Answer: \N{MINUS SIGN}1", "1", SCALE),
    ],
)
def test_only_a_stored_plan_passes_what_was_wrongly_passed(name, version, reply, target, options):
    assert passes(name, reply, target, version, **options)
    assert not passes(name, reply, target, **options)


def pairs(rng):
    """A number, and others that look like it."""
    digits = str(rng.randrange(1, 10 ** rng.choice([1, 2, 4, 20]))) + rng.choice("123456789")
    number = Decimal(f"{rng.choice('+-')}{digits}e{rng.choice([-30, -9, -2, -1, 0, 0, 0, 3, 25])}")
    text = f"{number:f}"
    others = [
        f"{number.copy_negate():f}",
        text.replace(".", "") if "." in text else f"{text[:-1]}.{text[-1]}",
        text[:-1] + str((int(text[-1]) + 1) % 10),
        text + "7",
        "1" + text.lstrip("-"),
        f"{text}e-3",
        f"{text}/7",
        f"{digits[0]}/{int(digits[1:]) + 10}1",
        f"{text} million",
        f"{text}^2",
    ]
    return [(text, other) for other in others]


# These do not look for a target in a reply's text.
OTHERS = {"assertions", "judge", "likelihood", "preference", "python_tests", "tool_call"}


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - OTHERS))
def test_no_scorer_gives_full_marks_to_a_different_number(name):
    rng = random.Random(7)
    frames = ["{}", "The answer is {}.", "Final answer: **{}**", r"\boxed{{{}}}", "答案是{}。"]
    frames = {"exact": ["{}"], "json": ["{}"], "f1": ["{}", "**{}**."], "regex": ["A: {}"]}.get(
        name, frames
    )
    for _ in range(12 if name == "math" else 60):
        for target, other in pairs(rng):
            if name == "json" and "." in target and len(target.strip("-0.")) > 15:
                continue  # JSON's decimals are doubles.
            choices = {"choices": [target, "0"]}
            options = {"regex": NUMBER, "multiple_choice": choices}.get(name, {})
            frame = rng.choice(frames)
            assert passes(name, frame.format(target), target, **options), (frame, target)
            assert not passes(name, frame.format(other), target, **options), (frame, other, target)


@pytest.mark.parametrize("name", ["contains", "f1", "last_number", "math"])
def test_a_reply_that_loops_is_read_to_its_end(name):
    for unit in ["1", "1,", "111 ", "a_", "$", r"\(", "{", "answer: "]:
        reply = unit * (20_000 // len(unit)) + "\nThe answer is 7."
        assert passes(name, reply, reply if name == "f1" else "7"), unit
