"""Reading what a verifier wrote."""

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from benchlock.sandbox import Sandbox
from benchlock.sandbox.process import last_line

MAIN = "reward"
_LIMIT = 1 << 16
_REWARDS = TypeAdapter(dict[str, FiniteFloat])


class VerifierError(Exception):
    """The verifier ran, and gave no valid reward in its time."""


def read_rewards(sandbox: Sandbox, output: str) -> dict[str, float]:
    try:
        if (written := sandbox.read("/logs/verifier/reward.json", _LIMIT)) is not None:
            fault = "reward.json is not an object of finite numbers"
            rewards = _REWARDS.validate_json(written, strict=True)
        elif (written := sandbox.read("/logs/verifier/reward.txt", _LIMIT)) is not None:
            fault = "reward.txt is not a finite number"
            rewards = _REWARDS.validate_python({MAIN: written.strip()})
        else:
            raise VerifierError(f"the verifier wrote no reward: {last_line(output.encode())[:200]}")
    except ValidationError:
        rewards = {}
    if not rewards:
        raise VerifierError(f"the verifier's {fault}")
    return rewards
