"""What a scripted Completions server says when it is asked for likelihoods."""

import re

VALUES = {" Paris": -3.0, " Rome": -2.5, " no": -9.0}


def echoed(request, spoil=lambda logprobs: None, cut=slice(None)):
    """A token is a word with the space before it. The choices come last first."""
    choices, count = [], 0
    for index, prompt in enumerate(request["prompt"]):
        tokens = [*re.findall(r"\s*\S+", prompt)[cut], " end"]
        values = [None, *(VALUES.get(each, -0.5) for each in tokens[1:])]
        best = [None, *({" end": -0.5} for _ in tokens[1:])]
        spoil(logprobs := {"tokens": tokens, "token_logprobs": values, "top_logprobs": best})
        count += len(re.findall(r"\s*\S+", prompt)[cut])
        choice = {"index": index, "text": prompt, "finish_reason": "length", "logprobs": logprobs}
        choices.insert(0, choice)
    usage = {"prompt_tokens": count, "completion_tokens": len(choices)}
    return {"model": "scripted", "choices": choices, "usage": usage}
