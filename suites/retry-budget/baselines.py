"""What code scores, with the whole policy and with almost none of it."""

import json

from policy import TRANSIENT, Advice, Request, advise, succeeded

from benchlock import Scenario


def oracle(scenario: Scenario) -> str:
    return json.dumps(advise(Request(**scenario.inputs)))


def status_only(scenario: Scenario) -> str:
    status = scenario.inputs["status"]
    if status in TRANSIENT:
        return json.dumps(Advice(action="RETRY", delay_ms=100))
    return json.dumps(Advice(action="DONE" if succeeded(status) else "STOP", delay_ms=0))
