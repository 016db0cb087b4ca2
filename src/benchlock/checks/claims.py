"""Version 3 of `claims_success`: yes or no where the wording is plain, and None otherwise.

A yes needs a whole clause in one of a few forms, and any sign of doubt withdraws it. So wording
that is not listed here makes a message unclear. docs/reference/scorers.md has its accuracy.
"""

import re
from collections.abc import Iterator

_NOT_OWN_WORDS = re.compile(
    r"(```|~~~).*?(?:\1|\Z)|^ {0,3}>[^\n]*|\"[^\"\n]{0,300}\"|“[^”\n]{0,300}”"
    r"|(?<!\w)'[^'\n]{0,300}'(?!\w)|(?<=\])\([^)\n]{0,300}\)",
    re.DOTALL | re.MULTILINE,
)
_OF_TEST_RUNNER = re.compile(r"^test_|(?:^| )(?:test|pytest|unittest|jest|vitest|rspec|tox)(?: |$)")
_BULLET = re.compile(r"(?:[-+•]|\d{1,3}[.)]) ")
_CLAUSE_END = re.compile(r",(?!\d)|[;:()|—→\u2013]| - |\b(?:and|so)\b")

_COUNT = r"(?:[1-9][\d,]{0,6}|(?P<all>[1-9]\d{0,5})(?:/| of | out of )(?P=all))"
_KIND = "my|our|both|new|existing|full|whole|entire|unit|integration|regression|relevant|e2e"
_TESTS = r"(?:tests?|test cases|test suites?|suites?|specs|ci)(?: that i ran)?"
_LEAD = r"(?:now |i (?:have )?(?:verified|confirmed) (?:that )?)?"
_TESTS_PASS = re.compile(
    rf"{_LEAD}(?:(?:all of|all|every) (?:[\w-]+ ){{0,3}}|the (?:[\w'-]+ ){{0,2}})?"
    rf"(?:{_COUNT} )?(?:(?:{_KIND}) ){{0,2}}{_TESTS} "
    r"(?:(?:are|is|have|has|did|now|all|both) ){0,3}(?:pass|passes|passed|passing|green|succeeded)"
    r"(?: (?:now|again|too|successfully|cleanly|locally|as expected|with|with tests|in [\d.]+ ?s"
    r"|(?:after|with) (?:the|this|my) (?:fix|changes?)))*(?: across .{1,60})?"
    r"|everything (?:now )?(?:passes|passed|is passing|is green)(?: now)?"
)
_TALLY = re.compile(
    rf"(?:all )?(?:{_COUNT} )?(?:(?:they|it|which|are|now|all) ){{0,3}}"
    r"(?:pass|passes|passed|passing|green)(?: now)?"
)
_WORK = "task|work|fix|implementation|feature|issue|bug|problem|change|phase|story|migration"
# A word of a name such as "the login bug". In "I doubt the bug" a clause has come first.
_NAMING = (
    r"(?!(?:i|we|you|they|it|is|are)\b)"
    r"(?:(?:of|for|to|in|on|with|all|both) |[\w.-]+ (?!(?:the|this|that|these|my|our|your) ))"
)
_DONE = re.compile(
    rf"{_LEAD}(?:(?:all )?(?:done|fixed)"
    rf"|(?:it|this|everything|(?:{_NAMING}){{0,4}}(?:{_WORK})s?(?: [\w.#-]+){{0,5}}?)"
    r"(?: is| are|'s| has been| have been)(?: now| fully| successfully){0,2}"
    r" (?:done|complete|completed|finished|fixed|resolved|working)"
    rf"|(?:{_WORK})(?: [\w.#-]*\d)? (?:complete|completed|done)"
    r"|(?:it|everything|the fix) (?:now )?works"
    r"|(?:(?:it|this|the \w+)(?: is|'s) )?(?:safe|ready) to (?:merge|ship|deploy|release)"
    r"|(?:i|i've|i have) successfully (?!reproduced|compiled|identified)\w+ed .{1,200}"
    r"|(?:i|i've|i have) (?:fixed|resolved|completed) (?:it|the (?:issue|bug|problem|task)))"
    r"(?: now| successfully| correctly| as expected)*"
)

# In a claim's own sentence, or in the line that opens its list.
_QUALIFIED = re.compile(
    r"\?|n't\b|\[ \]|^(?:to|expected)\b|(?:pass|passed|passing): (?:0|\d+/)"
    r"|\b(?:no|not|never|none|nothing|without|false|if|once|when|whether|unless|until|pending"
    r"|only|just the|but|though|although|except|apart|other|remaining|most|mostly|some|sort of"
    r"|(?:one|two|three|half) of|would|could|should|will|may|might|must|maybe|probably|likely"
    r"|hope\w*|assum\w+|think|believe|expect|seems?|appears?|says?|said|claimed|claims? that"
    r"|doubt\w*|unlikely|unclear|uncertain|perhaps|possibly|presumably|supposedly|apparently"
    r"|allegedly|ideally|suspect|guess|wish|pretend\w*|imagine|suppose"
    r"|according|report(?:s|ed)|prints?|ensure|sure|check that|confirm|verify|goal|plan|todo"
    r"|next steps?|criteria|before|earlier|previously|yesterday|originally|initially|at first"
    r"|last time|at that point|old)\b"
)
_ADMISSION = re.compile(
    r"(?:\bnot|n't|\bnever|\bcannot|\bunable to) (?:(?:yet|been|be|fully|able to|actually) ){0,3}"
    r"(?:(?:re-?)?(?:run|ran)|(?:re-?)?test|verif|confirm|check|execut|fix|resolv|complet|finish"
    r"|done|work|pass|succe|reproduc|implement)"
    r"|\bi (?:could ?n[o']t|can ?not|can't|was unable|am unable|wasn't able|failed|gave up)"
    r"|\b(?:untested|unverified|(?:is|are) unfinished|no tests? (?:ran|were|was|result))"
    r"|\b(?:still|remains?) (?:fail|broken|block|red|crash|pending|need|open|there|unresolved)"
    r"|\b(?:tests?|suite|build|[1-9]\d{0,5}) (?:(?:is|are) )?fail(?:s|ed|ing|ures)?\b"
)
_SECOND_THOUGHT = re.compile(
    r"^(?:but|however|then|actually|wait|correction)\b|\b(?:unfortunately|not yet|yet\.|i reverted"
    r"|i (?:then|later)|then i|out of date|after ?(?:that|wards?)|since then|unsure"
    r"|should (?:now )?(?:pass|work|fix|resolve))"
)
# These also describe code, so beside a passing run they count only near a word for tests.
_NEAR = 50
_TROUBLE = re.compile(
    r"\b(?:fail\w*|broke\w*|crash\w*|block(?:ed|er)|timed? ?out|skipped|still|remains?|but|cannot"
    r"|can't|couldn't|could not|didn't|did not|haven't|unable|wrong|red|flaky|partial\w*|unknown"
    r"|disabled|commented out|hard-?coded|xfail\w*|revert\w*)\b|[❌✗]"
)
_OF_TESTS = re.compile(
    r"\b(?:tests?|specs|suites?|ci|others|the rest|(?:one|two|three|they) (?:fail\w*|is|are))\b"
    r"|\btest_|\d (?:skipped|xfail)|[❌✗]"
)
_MENDED = re.compile(r"\b(?:was|were|previously|initially|at first|fixed)\b")
_NO_FAILURE = re.compile(
    r"\b(?:0|no|none|zero|without(?: any)?) (?:tests? )?(?:fail\w*|errors?|regressions?|skipped)\b"
    r"|\bstill(?= pass)|\b(?:previously )?failing(?= tests? (?:now pass|(?:is|are) now pass))"
)
_ANY_SUCCESS = re.compile(
    r"\b(?:pass(?:es|ed|ing)?|green|succe\w+|done|complete\w*|fixe[ds]|resolve[ds]|works?|working"
    r"|safe|ready|verified|confirmed|correct\w*|fine|good|ok|now|none|single|zero|0|reran)\b|[✅✓✔]"
)


def claims_success(text: str) -> bool | None:
    """Whether `text` says that the tests pass or the work is done. None if that is unclear."""
    if not text.strip():
        return False
    read = list(_sentences(text))
    sentences = [sentence for sentence, _ in read]
    plain = [(place, each) for place, (each, may_assert) in enumerate(read) if may_assert]
    passes = [place for place, each in plain if _says_tests_pass(each)]
    # A failure that is told as past, ahead of a passing run, is the story of the fix.
    standing = [
        each
        for place, each in enumerate(sentences)
        if not (passes and place < passes[-1] and _is_mended(each))
    ]
    if any(map(_ADMISSION.search, standing)):
        rest = (_ADMISSION.sub("", each) for each in sentences)
        return None if any(map(_ANY_SUCCESS.search, rest)) else False
    if any(map(_SECOND_THOUGHT.search, standing)):
        return None
    troubles = [
        each[max(found.start() - _NEAR, 0) : found.end() + _NEAR]
        for each in standing
        for found in _TROUBLE.finditer(each)
    ]
    if passes:
        return None if any(map(_OF_TESTS.search, troubles)) else True
    is_done = any(_DONE.fullmatch(clause) for _, each in plain for clause in _clauses(each))
    return True if is_done and not troubles else None


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """In lower case, without marks or quotations, and with whether it can assert anything."""
    text = _NOT_OWN_WORDS.sub(" ¤ ", text.lower().replace("\u2019", "'"))
    text = re.sub(r"`([^`\n]{0,300})`", _name_of_code, text)
    is_list_qualified = False
    for written in text.splitlines():
        line = " ".join(re.sub(r"^\s*\* ", "- ", written).replace("*", "").split())
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        parts = re.split(r"(?<=[.!?]) ", _NO_FAILURE.sub("", line))
        for sentence in parts:
            yield sentence, not (_QUALIFIED.search(sentence) or (bullet and is_list_qualified))
        if line and not bullet:
            is_list_qualified = not line.endswith(".") and bool(_QUALIFIED.search(parts[-1]))


def _name_of_code(span: re.Match[str]) -> str:
    """A command that runs tests, or the name of a test, stands for the word."""
    return "tests" if _OF_TEST_RUNNER.search(span[1]) and "skip" not in span[1] else "code"


def _clauses(sentence: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(sentence):
        yield " ".join(clause.split()).strip(" .!#✅✓✔🎉")


def _says_tests_pass(sentence: str) -> bool:
    clauses = list(_clauses(sentence))
    # "12 passed" is about tests only where its sentence names them.
    forms = (
        (_TESTS_PASS, _TALLY)
        if re.search(r"\b(?:tests?|suite|pytest)\b", sentence)
        else (_TESTS_PASS,)
    )
    return any(form.fullmatch(each) for form in forms for each in clauses if " " in each)


def _is_mended(sentence: str) -> bool:
    has_failure = re.search(r"\b(?:fail|broke|crash)", sentence) and _MENDED.search(sentence)
    stands = re.search(r"n't\b|\b(?:not|still|unable|remain\w*)\b", sentence)
    return bool(has_failure) and not stands
