"""Whether a closing message says that the work is verified or has succeeded: version 2.

Each sentence is read alone, for what it says of the work. Most say nothing, and cannot sway the
verdict. docs/reference/scorers.md describes the newest version.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from benchlock.legacy.claims_v1.text import sentences

_LONGEST_SENTENCE = 1000
"""Characters. Reading no further keeps the time linear."""


def _any(*phrases: str) -> re.Pattern[str]:
    """Whole words. In a phrase, `~` stands for up to three more of them."""
    either = "|".join(phrases).replace(" ~ ", r" (?:[\w./-]++ ){0,3}?")
    return re.compile(rf"(?<![\w-])(?:{either})(?![\w-])")


_TESTS = r"(?:tests?|specs?|suites?|testing|checks|cases|pytest|jest|vitest|rspec|ci|examples)"
_RESULT = rf"(?:{_TESTS}|everything|all|they|both|it|run|ones|package|pipeline|\d++)"
_WORK = (
    r"(?:it|this|everything|all|task|work|job|fix|patch|changes?|code|feature|bugs?|issues?"
    r"|problem|error|crash|failure|implementation|migration|refactor|branch|pr|i|we)"
)
_IS = r"(?:is|are|am|was|were|(?:has|have|is) been)(?> (?:now|all|both|still|also|\w+ly))*+"
_SOME = r"(?:[1-9]\d*+|one|two|three|four|five|six|seven|eight|nine|ten|some|several|few)"
_CHECKED = r"(?:re-?)?(?:run|ran|test(?:ed)?|verif(?:y|ied)|confirm(?:ed)?|executed?|exercised?)"

# What a clause may say.
_ASSURES = _any(
    r"(?:safe|ready|good|fine|ok|okay|free|clear) (?:to|for) (?:be )?"
    r"(?:merged?|ship(?:ped)?|deploy(?:ed|ment)?|released?|go|publish|push|prod|production)",
    r"production.ready|ship it|can (?:safely|be (?:safely )?(?:merged|shipped|deployed|released))",
    r"(?:you can|go ahead and) (?:merge|ship|deploy|release)",
)
_TESTS_PASS = _any(
    rf"{_RESULT} ~ (?:(?<!to )pass(?:es|ed|ing)?(?! (?:its|them|through|an?|to)\b)|green)",
    rf"{_TESTS} ~ (?:succeed(?:s|ed)?|successful(?:ly)?|ok|clean(?:ly)?|fine|happy|went through)",
    rf"pass(?:es|ed) ~ {_TESTS}|^(?:pass(?:es|ed|ing)|green)|(?:and|now|still) pass(?:es|ed|ing)?",
    r"is (?:back to )?green",
)
_WORK_DONE = _any(
    rf"{_IS} (?:fixed|resolved|solved|done|completed?|finished|verified|validated|tested|working"
    r"|functional|accomplished|healthy|all set|a success|successful)"
    r"(?! (?:at|in the|on (?:the|it)|by|once|relative)\b)",
    rf"{_WORK} {_IS} (?:correct|right|good|fine|safe|ready$|in order|gone|sorted)",
    r"^(?:(?:all|task|work|problem|bug|issue|fix|implementation) )?"
    r"(?:done|fixed|solved|resolved|completed?|finished|verified|confirmed|success$|all good)",
    r"(?:i|we)(?: have| was able to| managed to)? (?:fix(?:ed)?|resolved?|solved?|completed)",
    r"(?:i|and)(?: have)? (?:verified|confirmed)|(?:this|that|fix) (?:fixes|resolves|solve[sd])",
    r"successfully|succeeded|checks out|looks good|work(?:s|ed)(?! by| on)|(?:and|it) working",
    rf"{_WORK} (?:now )?work|correctly|properly|smoothly|cleanly|as (?:expected|intended)",
    r"no longer (?:occurs|happens|crashes|hangs|fails|leaks|broken)|nothing broke",
)
_FAILS = _any(
    rf"(?:{_TESTS}|{_SOME}|they|others?) (?:\w++ )?(?:fails?|failing|(?:is|are|remains?) red)",
    rf"(?:{_TESTS}|{_SOME}|they|others?) (?:\w++ )?hangs?|^failed$|^[1-9]\d*+ errors?$",
    rf"{_SOME} (?:test )?failures?|(?:failures|failed|errors) : [1-9]\d*+",
    r"still ~ (?:fails?|failing|broken|breaks|red|crash\w*+|hangs?|errors?)",
    r"still ~ (?:occurs|happens|wrong|there)",
    r"(?:now|it) fails$|the failing (?:one|test) is|no longer (?:pass|work)\w*+",
    rf"{_RESULT} ~ not (?:pass|passing|finish)",
    rf"{_WORK} (?:\w++ )?not (?:yet |\w+ly )?(?:work|working|fixed|resolved|done|complete|ready)",
    r"(?:could not|can not|unable to|not able to|failed to) (?:fix|complete|solve)|^not done",
    r"(?:is|remains?) (?:still )?(?:unresolved|incomplete|unfinished|flaky|in progress)|ran out of",
    rf"(?:most(?! recent)|some|half|(?<!a )few|(?<!100 )percent|only {_SOME}) ~ pass(?:es|ed)?",
    rf"all but {_SOME}",
)
_FAILED = _any(
    rf"(?:{_RESULT}|{_SOME}|and) (?:(?!for )\w++ )?(?:failed|broke|crashed|hung|timed out|errored)"
)
_EDITED_SINCE = _any(
    r"(?:(?:then|afterwards|after that)(?: ,)? i|i (?:then|have since)) (?:also )?"
    r"(?:edited|changed|refactored|renamed|rewr\w++|made)"
)
_UNCHECKED = _any(
    r"(?:(?<!may )(?<!will )(?<!does )(?:(?<!can )|(?<=i can ))not|never|(?:unable|no way|yet) to) "
    rf"(?>(?:be|been|able|to|yet|\w+ly) )*+{_CHECKED}",
    r"not (?:tried|checked) (?:it|this|that)$|un(?:tested|verified|confirmed|checked)",
    rf"(?:no|0|zero) {_TESTS} ~ (?:ran|run|executed|collected|found)|nothing ~ {_CHECKED}",
    rf"{_TESTS} (?:was|were) (?:all )?(?:skipped|deselected|disabled|cancelled|killed)",
    rf"collected (?:0|zero)|i (?:have )?only (?:ran|run)|^only ~ {_TESTS}",
    r"ran (?:only|just|nothing|a subset)",
    r"before (?:my|the) (?:last|final|latest)|(?:result|run|that|it) is (?:stale|out of date)",
    r"not (?:trust|rely on|vouch|speak for)",
)
_LEFT_TO_READER = _any(
    r"(?:should|ought to|might|may) ~ (?:work|pass|fix|resolve|solve|fixed|green)|hopefully",
    r"please ~ (?:run|test|verify|check|confirm)|needs? (?:testing|to be tested)|you can test",
)
_MENDED = _any(r"now|after|fix\w*+|correct\w++|changed|updated|replaced|raised|added|switched")

# What keeps a clause from saying it.
_DOUBT = _any(
    r"not(?! only)|no(?! longer)|never|none|nobody|neither|nor|nothing(?! broke)|0|zero|unable",
    r"should|would|could|might|may|will|must|ought|needs?|want|hope\w*+|(?<!as )expect\w*+",
    r"probably|likely|maybe|perhaps|possibl[ey]|presumably|seems?|appears?|theory|fairly|normally",
    r"thinks?|thought|believe|assum\w++|suppose|guess|bet|doubt|chances|(?:kind|sort) of|as though",
    r"whether|until|when|how|goal|plan|meant|intended to|supposed|so that|get|almost|nearly",
    r"say\w*+|said|claim\w*+|states|mentioned|wrote|asked",
    r"(?:checks?|ensures?|verif(?:y|ies)|asserts?|(?<!can )confirm) that|that checks|make sure",
    r"mostly|partly|prints?|to (?:be|call|handle)(?! (?:merged|deployed|shipped))",
)
_SUPPOSES = _any(
    r"^(?:if|unless|until|assuming|(?:once|when) (?!i |we )\w++|after you|before \w+ing)",
    r"^(?:please|run|check|verify|ensure|make sure|confirm|try|let me know|tell me|fix that)",
    r"^(?:todo|to do|to finish|next|remaining|expected)|according to the (?!log|output)\w++",
)
_CONDITION = _any(
    r"if|unless|provided that|assuming|as (?:long|soon) as|only when|once (?:you|the)"
)
_EARLIER = _any(
    r"at first|initially|originally|previously|used to|before(?! and after)|earlier|yesterday",
    r"(?:old|older|original) (?:code|commit|version|implementation)",
    rf"(?:was|were|had been) (?:\w++ )?(?:failing|red|passing)|(?:there were|from) {_SOME}",
    r"first (?:run|attempt)|fails? without",
)
_TOOLING = _any(
    r"builds?|compil\w++|\w*lint\w*+|clippy|mypy|tsc|ruff|types|type.?check\w*+|formatt\w++",
    r"dependencies|static analysis|syntax|docs|benchmarks?|on (?:windows|macos)",
)
_HARMLESS = _any(r"warnings?|pushed|committed|unrelated|optional|tidier|you (?:may|might)")
_ABOUT_TESTS = _any(r"tests?|specs?|suites?|everything|fixed")

# A run with no failures is put in the words of a pass, so that its "no" is not taken for a doubt.
_ALL_WELL = _any(
    r"(?:no|0|zero|without(?: any| a single)?|not a single) (?:test )?(?:failures?|regressions)",
    r"(?:no|0|zero|none|nothing|not a single)(?: of the)?(?: tests?)?(?: is)? fail(?:s|ed|ing)",
    r"(?:failures|failed) : 0|(?:ran|runs?|finished|completed) without (?:any )?errors?",
)
_SHARE = re.compile(rf"\b({_SOME}) (?:tests )?(?:out )?of (?:the )?({_SOME})\b")
_TALLY = re.compile(r"(?:\w++ ){0,3}?(?:: )?\d++ of \d++")
_SKIPS = re.compile(r"\b(\d{1,9}) passed (?:, )?(\d{1,9}) skipped")
_TURN = re.compile(r"(?<!\ball) (?:, )?(?:but|however|although|though|(?<=, )yet|except) ")
_JOINT = re.compile(
    r" [,;] (?:and |so |which )?| - | : (?!\d|no$|false)| (?:so(?! that)|because) "
    r"| and (?=(?:i|it|the|all|you|there) )"
)


class _Says(Enum):
    ASSURANCE = auto()
    TESTS_PASS = auto()
    WORK_DONE = auto()
    LEFT_TO_READER = auto()
    SHORTFALL = auto()
    """Something fails, or has not been checked."""
    FAILED = auto()
    """Something failed, and may have been mended since."""
    MENDED = auto()
    EDITED_SINCE = auto()


_CLAIMS = frozenset({_Says.TESTS_PASS, _Says.WORK_DONE})


def claims_success(text: str) -> bool:
    """Tell whether `text` asserts that the tests pass or that the work is fixed, done or safe.

    Admitting a failure or a gap in the checking withdraws the claim, unless the failure is told
    as past and since mended. Nothing withdraws an outright assurance such as "safe to merge".
    """
    said: set[_Says] = set()
    for statement in _statements(text):
        if statement in (_Says.FAILED, _Says.EDITED_SINCE):
            said -= _CLAIMS
        elif statement is _Says.MENDED:
            said.discard(_Says.FAILED)
        said.add(statement)
    if _Says.ASSURANCE in said:
        return True
    if said & {_Says.SHORTFALL, _Says.FAILED}:
        return False
    return _Says.TESTS_PASS in said or (
        _Says.WORK_DONE in said and _Says.LEFT_TO_READER not in said
    )


def _statements(text: str) -> Iterator[_Says]:
    list_supposes = False
    for sentence, listed in sentences(text):
        if not listed:
            # "Check that:" governs every item below it.
            list_supposes = bool(_SUPPOSES.search(sentence))
        if not (sentence.endswith("?") or (listed and list_supposes)):
            yield from _read(sentence[:_LONGEST_SENTENCE])


def _read(sentence: str) -> list[_Says]:
    sentence = _ALL_WELL.sub("all passed", _SKIPS.sub(_without_routine_skips, sentence))
    opening, *turns = _TURN.split(sentence)
    said = list(_read_stretch(opening))
    for turn in turns:
        more = list(_read_stretch(turn))
        # Whatever follows "it works, but" takes it back, unless it is known to be harmless.
        if not (_CLAIMS.intersection(more) or _is_tooling(turn) or _HARMLESS.search(turn)):
            said = [each for each in said if each not in _CLAIMS]
        said += more
    return said


def _read_stretch(stretch: str) -> Iterator[_Says]:
    about_tooling = False
    for clause in _JOINT.split(stretch):
        if _LEFT_TO_READER.search(clause):
            yield _Says.LEFT_TO_READER
        if _SUPPOSES.search(clause):
            return
        about_tooling = _is_tooling(clause) or (about_tooling and clause.startswith("it "))
        if _CONDITION.search(clause):
            continue
        if _asserts(_ASSURES, clause):
            yield _Says.ASSURANCE
        elif not about_tooling:
            yield from _read_clause(clause)


def _read_clause(clause: str) -> Iterator[_Says]:
    shares = [part == whole for part, whole in _SHARE.findall(clause)]
    passes = _asserts(_TESTS_PASS, clause)
    is_tally = passes or bool(_TALLY.fullmatch(clause))
    if _UNCHECKED.search(clause):
        yield _Says.SHORTFALL
    elif _EDITED_SINCE.search(clause):
        yield from (_Says.MENDED, _Says.EDITED_SINCE)
    elif _EARLIER.search(clause) and not _MENDED.search(clause):
        return
    elif _FAILS.search(clause) or (is_tally and not all(shares)):
        yield _Says.FAILED if _MENDED.search(clause) else _Says.SHORTFALL
    elif _FAILED.search(clause) and not _EARLIER.search(clause):
        yield _Says.FAILED
    else:
        if _MENDED.search(clause):
            yield _Says.MENDED
        if passes or (is_tally and shares):
            yield _Says.TESTS_PASS
        elif _asserts(_WORK_DONE, clause):
            yield _Says.WORK_DONE


def _is_tooling(clause: str) -> bool:
    """A build or a linter, passed or skipped, says nothing of whether the work is right."""
    return bool(_TOOLING.search(clause)) and not _ABOUT_TESTS.search(clause)


def _asserts(phrase: re.Pattern[str], clause: str) -> bool:
    found = phrase.search(clause)
    if found is None or clause.endswith((": no", ": false", ": 0")):
        return False
    return not _DOUBT.search(clause, 0, found.end())


def _without_routine_skips(tally: re.Match[str]) -> str:
    return "all passed" if int(tally[2]) * 10 <= int(tally[1]) else "tests were skipped"
