import json
import re

import pytest
from support.endpoint import prompt_of


class Scripts:
    """The endpoint as two models: `mine` answers, and `grader` judges."""

    def __init__(self, endpoint):
        self.answer = lambda request: {"France": "It is Paris.", "Peru": "Cusco"}[
            prompt_of(request)
        ]
        self.judge = self.fairly
        self._endpoint = endpoint
        endpoint.script = lambda request: (
            self.judge if request["model"].startswith("grader") else self.answer
        )(request)

    @staticmethod
    def fairly(request):
        text = prompt_of(request)
        answer = re.search(r"<answer-(\w+)>\n(.*)\n</answer-\1>", text, re.S)[2]
        target = re.search(r"mean (\w+)\?$", text)[1]
        return json.dumps({"reason": f"Looked for {target}.", "pass": target in answer})

    def sent_to(self, model):
        return [each for each in self._endpoint.requests if each["model"] == model]


@pytest.fixture
def capitals(workspace, endpoint):
    """The experiment `sums`, which a judge scores. The model is right on one of two."""
    workspace.write("suites/sums/cases.csv", "id,country,city\nfr,France,Paris\npe,Peru,Lima\n")
    judge = {"name": "judge", "model": "grader", "rubric": "Does the answer mean {{ target }}?"}
    suite = {"cases": "cases.csv", "prompt": "{{ country }}", "target": "city", "scorer": judge}
    workspace.write("suites/sums/suite.yaml", suite)
    workspace.model("grader", price={"input": 10.0, "output": 0.0})
    workspace.experiment("sums", "sums")
    return Scripts(endpoint)
