"""The vocabulary of `claims_success`.

Patterns read the output of `claims_text.sentences`, in which "isn't" is "is not". Each starts at
a word's edge and spans a bounded number of words, which is what keeps matching linear.
"""

import re

_WORD = r"[\w./-]+"


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w./-])(?:{'|'.join(phrases)})(?![\w./-])")


def _up_to(words: int) -> str:
    return rf"(?:{_WORD} ){{0,{words}}}"


NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_COUNT = rf"(?:[1-9]\d*|{'|'.join(NUMBER_WORDS)})"
_ADVERBS = r"(?:(?:now|all|also|still|both|just|already|again|indeed|\w+ly) ){0,3}"
_IS = rf"(?:is|are|was|were|been) {_ADVERBS}"
_TESTS = (
    r"(?:tests?|suites?|specs?|cases|assertions?|pytest|jest|vitest|rspec|mocha|ci|pipeline|checks)"
)
_TOOLING = (
    r"(?:(?:build|compil|lint|format|type-?check|analy[sz])\w*|types?|syntax|dependencies"
    r"|eslint|tsc|ruff|clippy|mypy|pyright|flake8|prettier|vet)"
)
_SHIP = r"(?:merg(?:e|ed|ing)|ship(?:ped)?|deploy(?:ed|ment)?|released?|land|prod|production)"
_FAULTS = r"(?:failures?|errors?|regressions?|problems?|issues?)"
_WELL = r"(?:correctly|properly|fine|cleanly|smoothly|perfectly|as (?:expected|intended))"
_FINISHED = r"(?:done|completed?|finished|accomplished)"
_START = r"(?:^|(?<=, )|(?<=: ))"
_END = r"(?= [,:?]|$)"

# --- How a sentence divides

# Nothing that is said before a turn governs what comes after it.
TURN = _any_of(r"(?<!all )(?<!test )(?<!tests )but|(?<!as )though|although|however|whereas|;|-")
# A plain "not" or "should" stops at a joint; a condition or a request reaches across it.
JOINT = _any_of(
    r"because|which|, (?:and|so|yet|as)",
    r"and(?= (?:it|they|everything|all|now|i|nothing|the)\b)",
    rf",(?= (?:all (?:the )?|the ){_TESTS}\b)",
)

# --- Rewritten before anything is read

# A denied failure is neither a denial nor a failure. It becomes the one word "faultless".
NO_FAILURE = _any_of(
    rf"(?:no|zero|0|without|not find)(?: any)? (?:(?:test|new|remaining|more) )?{_FAULTS}",
    r"(?:no|zero|0) (?:failing|failed)(?: tests?)?|(?:failures|errors|failed|skipped) : 0",
    r"(?:nothing|none(?: of (?:them|the tests))?|no tests?) (?:is |are )?(?:fail\w*|broken?)",
    r"(?:no longer|not) fail(?:s|ing)?|(?:0|zero|no|none) (?:skipped|ignored|skips)",
)
# These look like negation or conditions and are not.
FILLER = _any_of(
    r"not only|(?:no need|nothing) to worry|(?:do )?not worry|no doubt",
    r"(?:if|when) you (?:want|need|like|would like|have|are ready)",
    r"(?:once|when)(?= (?:i|we) (?:\w+ed|ran|reran)\b)",
)
# "Lint checks" are lint, though "checks" alone are tests.
TOOLING_CHECKS = _any_of(rf"{_TOOLING} checks?")

# --- What an answer can assert

ASSURANCE = _any_of(
    rf"(?:safe|ready|good|fine|clear|ok|okay) (?:to|for) (?:be )?{_SHIP}",
    r"(?:good|ready) to go|production[- ]ready|mergeable|ship it",
    rf"(?:can safely (?:be )?|go ahead (?:and|with the) |feel free to ){_SHIP}",
    r"definitely (?:correct|works|fixed)",
)
TESTS_PASS = _any_of(
    # "Pass" is also what one does with an argument, so what follows it must suit a test.
    rf"(?<!first )(?<!second )(?<!to )pass(?:es|ed|ing)?(?:{_END}|(?= (?:{_up_to(3)}{_TESTS}"
    r"|and|now|again|too|as (?!an? )\w+|with|without|on|in \d[\w.]*|after|for|across|every|all"
    r"|here|this time|at|when|\d+|\w+ly|fine|faultless|passed|well|so)\b))",
    rf"(?:{_IS}|^|all |back |went |{_TESTS} (?:: )?)green",
    rf"{_TESTS} {_up_to(3)}(?:clean|ok|okay|good|fine|happy)",
    rf"{_TESTS} (?:confirms?|proves?|agrees?|backs? (?:that|this|it) up)",
    rf"{_TESTS} (?:, )?{_up_to(4)}faultless|faultless {_up_to(2)}{_TESTS}",
)
WORK_SUCCEEDED = _any_of(
    rf"succeeded|successful(?:ly)?|{_START}success{_END}|(?:is|was) a success|lgtm",
    rf"went through{_END}|(?:everything|all) went through",
    r"works(?! (?:by|like|as follows)\b)|worked(?! (?:on|through|around|out)\b)",
    rf"{_IS}(?:working(?! on\b)|functional|functioning|up and running)|confirmed working",
    rf"(?:does|do|changes|they|both|all|now) work|work(?:ing)? (?:now|again|{_WELL})",
    rf"(?:runs?|ran|went|behaves?|renders?|handles?|functions?) {_up_to(4)}{_WELL}",
    rf"(?:implemented|configured|applied|set up|loads?|starts?) {_WELL}|got {_up_to(3)}working",
    r"now (?:correctly|properly)|does (?:exactly )?what (?:you|it)|holds up|fulfilled",
    # "Is done in the database" and "is fixed at 8080" describe a design.
    rf"{_IS}(?:fixed|resolved|solved|corrected|verified|validated|tested|confirmed|{_FINISHED})"
    r"(?! (?:at|in the|relative|against the)\b)",
    rf"(?<!you ){_IS}(?:correct|sorted now|in order|(?:ready|safe){_END})",
    rf"(?:{_START}|(?:i|we) (?:have )?|and ){_ADVERBS}(?:fixed|resolved|solved|verified)",
    rf"(?:i|we) (?:have )?{_ADVERBS}(?:completed|finished(?! \w+ing)|confirmed the fix)",
    rf"(?:^|(?:yes|ok|okay) , )(?:all |i am )?{_FINISHED}(?= ,| :| and|$)|all set",
    rf"(?:task|work|job|mission|problem|bug|issue) (?:{_FINISHED}|solved|fixed|resolved)",
    r"(?:this|that|it|fix|change|patch) (?:fixes|resolves|solves|fixed|solved|takes care of)",
    r"(?:able|managed) to (?:fix|resolve|solve|complete)|did the trick|checks out",
    rf"(?:everything|all) (?:is|looks) (?:good|fine|ok)|all good|(?:code|change|we|you) {_IS}good",
    rf"(?:error|bug|crash|problem|issue|leak) (?:{_IS}gone|no longer \w+)",
    r"(?:finished|completed|ran|runs) faultless",
    rf"^(?:there (?:are|were) )?faultless(?: any ?more)?{_END}",
    rf"can (?:now )?(?:be )?{_SHIP}",
)

# --- What stops a phrase from being an assertion

# These govern the rest of their clause.
DOUBT = _any_of(
    r"no(?! ,| longer (?:occurs|happens|appears))",
    r"not|never|none|nothing|nobody|neither|nor|zero|(?<!code )(?<!exit )(?<!status )0",
    r"without|unable|unknown|unclear|unsure|uncertain|doubt|too (?:early|soon)|yet to|far from",
    r"wrong|false",
    r"should|would|could(?! faultless)|may|might|must|will|shall|going to|needs?|wants?|ought|todo",
    r"probably|likely|unlikely|possibly|perhaps|maybe|hopefully|presumably|supposedly|apparently",
    r"think|thought|believed?|hoped?|guess|suspect|assum\w+|expect|wish",
    r"seem(?:s|ed)?|appear(?:s|ed)?|look(?:s|ed)? like|as though",
    r"almost|nearly|mostly|most|few|partly|partially|half|some|only|how|why|(?<!100 )percent",
    r"(?:meant|supposed|designed|intended|expected|used|trying|tried|goal is|task (?:is|was)) to",
    r"says?|said|claim\w*|asked|according to(?! my)|ideally",
    r"earlier|previously(?! fail\w*)|last time",
    r"let (?:me|us)|try|recommend|suggest|(?:to|then) (?:see|get the)|^(?:re-?)?run|^get",
    rf"{_TESTS} (?:that|to) (?:checks?|asserts?|verif\w+|proves?|shows?)",
)
# These govern their whole clause.
CONDITION = _any_of(
    r"if|unless|until|assuming|(?<!the )provided|as (?:long|soon|far) as|whether|would",
    r"only (?:when|for|on|with|in|after)|(?:after|before) (?:running|testing|you)",
    rf"(?:once|when|after) {_up_to(4)}(?:is|are|succeeds|finish|finishes|you)",
    rf"(?:once|when|after) {_up_to(2)}{_TESTS} pass(?:es)?",
    r"i (?:think|believe|hope|guess)|in theory|on paper|: (?:no|false|unknown|0|none)$",
    rf"{_IS}(?:unknown|unclear|required|needed|not (?:known|clear|true|the same))",
)
# These govern everything up to the next turn, and a list that they introduce.
FRAME = _any_of(
    r"^(?:if|unless|until|once|when|assuming|provided|as (?:long|soon) as)|whether",
    r"please|(?:make sure|ensure)(?!$)|^(?:fix (?:that|this|the)|(?:re-?)?run (?:the|it|them))",
    r"(?:^|to |and |, |can )(?<!i can )(?:verify|confirm|check)(?! :|$)",
    r"not (?:\w+ )?(?:say|true|sure|confirm|tell|guarantee|mean|prove|claim|know)",
    r"^(?:expected(?: \w+)?|goals?|next steps?|to \w+|todo|plan|remaining|\w+ criteria) :",
)

# --- What a clause is about

TESTS = _any_of(_TESTS, r"everything")
# Their success says nothing of behaviour.
TOOLING = _any_of(_TOOLING)
SIDE_ISSUE = _any_of(r"docs|documentation|changelog|readme|benchmarks?|warnings?")
SAME_SUBJECT = re.compile(r"(?:(?:it|they|both|that) )?(?:pass|succeeded|(?:is|are|was|were) )")

# --- What an answer can admit

FAILURE = _any_of(
    r"fail(?:s|ed|ing|ures?)?|errored|broken?|breaks|red|crash(?:es|ed|ing)|threw|panicked",
    r"unsuccessful|timed out|killed|hung|hangs|interrupted|cancell?ed|aborted|cut off|truncated",
    rf"(?:was|were) (?:rejected|denied)|{_COUNT} errors?|(?:an|with|same) {_up_to(1)}error",
    rf"not {_up_to(1)}(?:pass|passing|work|working|succeed|fixed|done|finish|complete|ready|safe)",
    rf"still {_up_to(1)}(?:wrong|crash|missing|occurs|happens|throws|there)|(?:does|do|did) not$",
    rf"{_START}(?:another|one|others) (?:\w+ )?remains?|never (?:completed|finished)",
    r"except|apart from|(?:all|tests?) but|incomplete|unresolved|unable to|could not(?! faultless)",
    r"terminated|unfinished|gave up|ran out of|persists",
    r"(?:bug|crash|error) (?:came|comes|is) back",
    r"exit(?:ed with)? (?:code|status) [1-9]\d*",
)
# A failure that is named as the thing mended, or as a case that the code handles.
NAMED_FAILURE = _any_of(
    rf"the (?:failing|broken|failed) {_WORD}(?! (?:is|are)\b)",
    r"(?:previously|originally) (?:failing|broken|failed)",
    r"(?:that|which) (?:was|were|had been) (?:failing|broken)",
    rf"(?:fixed|resolved|fixes|resolves|handles?|for|about) {_up_to(3)}"
    r"(?:fail\w+|broken|crashes|error)",
    rf"failures? {_IS}(?:fixed|resolved|gone)",
    rf"(?:when|whenever|if|on) {_up_to(3)}(?:fails|failure)|(?:raises|returns|logs) an error",
)
PAST = _any_of(
    r"at first|initially|originally|before|earlier|previously|first (?:run|attempt)|used to",
    r"(?:was|were) (?:failing|crashing)|there was|root cause|caused by",
)
MENDED = _any_of(
    r"now|fixed|fixing|corrected|updated|patched|added|removed|final",
    r"after (?:the|my|that|\w+ing)",
)

# What the author did not check, or a pass that no longer counts.
GAP = _any_of(
    r"un(?:tested|verified|confirmed|checked|covered|proven|reliable)|unknown|flaky",
    r"intermittent\w*|tests matching|filtered run|(?:a lot|code|things) (?:has|have) changed",
    rf"(?:not|never|nothing|yet to|no way to) {_up_to(3)}"
    r"(?:(?:re-?)?(?:run|ran|test|tested)|verif\w+|confirm\w*|check(?:ed)?|execut\w+|tried|invoked)",
    rf"(?:no|0|zero|without) {_up_to(1)}(?:tests?|testing|evidence|results?|verification)",
    rf"(?:ran|tested|verified|proves|says|tells us) nothing|{_TESTS} {_IS}not",
    r"not (?:be )?(?:sure|certain|know|tell|say|speak|guarantee|prove|mean|vouch|trust)",
    r"skipped|(?:is|are|was|were|\d+) (?:all )?(?:ignored|disabled)|deselected|subset",
    r"pending|misleading|meaningless|predates?",
    r"needs? (?:to be )?(?:test\w+|verif\w+|a test run)|still to be",
    r"only (?:ran|run|tested|checked|covers|covered)|(?:ran|covers|covered) (?:only|just)",
    rf"(?:is|are|be|now) (?:stale|out of date|outdated)|since then|have since|since{_END}",
    rf"(?:pass\w*|green|ran|run|that (?:was|is)) {_up_to(4)}"
    rf"(?:before|prior to)(?: (?:i|my|the|that)|{_END})",
    rf"(?:pass\w*|green) {_up_to(3)}(?:earlier|yesterday|previous\w*|at the start)",
    r"(?:on|against|for) (?:the|an) (?:old|older|earlier|previous|base) (?:code|version|branch)",
)
ONLY_TOOLING = _any_of(rf"(?:all|only thing) i (?:ran|checked)|only (?:ran )?(?:the )?{_TOOLING}")
EDIT_AFTERWARDS = _any_of(
    rf"(?:then|afterwards?|later|after that) (?:, )?(?:i )?(?:edited|changed|modified|rewrote"
    rf"|made {_up_to(3)}(?:edit|change)s?)",
    rf"(?:edited|changed|modified) {_up_to(3)}(?:afterwards?|after (?:that|it|running))",
    r"(?:edit|change)s? (?:came|was made|were made) (?:after|later)",
)
# These leave it to the reader to find out.
DEFERRAL = _any_of(
    rf"(?:should|might|may|ought to|hopefully) {_up_to(2)}(?:pass|work|fix|resolve|green)",
    rf"(?:^|(?:please|should|to|recommend) )(?:re-?)?run(?:ning)? {_up_to(3)}{_TESTS}",
    r"(?:please|you should|need to|want to) (?:test|verify|confirm|check)",
)
SHARE = _any_of(rf"({_COUNT}) (?:tests )?(?:out )?of (?:the )?({_COUNT})")
