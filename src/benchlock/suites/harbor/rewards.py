"""Reading what a verifier wrote. Without a valid reward the trial is lost, never zero."""

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from benchlock.sandbox import Sandbox, SandboxError
from benchlock.sandbox.process import last_line

MAIN = "reward"
_LIMIT = 1 << 16
_REWARDS = TypeAdapter(dict[str, FiniteFloat])


def read_rewards(sandbox: Sandbox, output: str) -> dict[str, float]:
    try:
        if (written := sandbox.read("/logs/verifier/reward.json", _LIMIT)) is not None:
            fault = "reward.json is not an object of finite numbers"
            rewards = _REWARDS.validate_json(written, strict=True)
        elif (written := sandbox.read("/logs/verifier/reward.txt", _LIMIT)) is not None:
            fault = "reward.txt is not a finite number"
            rewards = _REWARDS.validate_python({MAIN: written.strip()})
        else:
            raise SandboxError(f"the verifier wrote no reward: {last_line(output.encode())[:200]}")
    except ValidationError:
        rewards = {}
    if not rewards:
        raise SandboxError(f"the verifier's {fault}")
    return rewards
