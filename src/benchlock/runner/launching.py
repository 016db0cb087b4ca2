"""Running an outside agent in a trial's sandbox, with the trial's gateway on its loopback."""

import shlex
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from string import Template

from benchlock.core.agents import SKILL_FILE
from benchlock.core.launch import AgentRun, File, Launch
from benchlock.core.transcript import Ending
from benchlock.models.gateway.server import serving
from benchlock.runner.calls import Caller, Try
from benchlock.runner.gateway import Gateway
from benchlock.runner.used_calls import UsedCalls, callers_of
from benchlock.sandbox import CommandResult, Sandbox, SandboxError, WreckedSandboxError
from benchlock.sandbox.clock import Stopwatch
from benchlock.sandbox.installs import INSIDE
from benchlock.solvers.encoding import Encoder
from benchlock.suites.suite import Site

_PARCEL = "/tmp/.agent"
# To a file, so that the end can be kept, and a process that the agent leaves can go on printing.
_WRAPPER = f"""
    bash -c {{command}} >{_PARCEL}/log 2>&1
    status=$?; tail -c 1400 {_PARCEL}/log; exit $status
"""
_NOT_STARTED = (126, 127)


def launch_agent(
    launch: Launch,
    site: Site,
    caller: Caller,
    used: Mapping[str, Caller],
    trial: Try,
    redact: Callable[[str], str],
) -> AgentRun:
    redact = cache(redact)  # Each request repeats the one before.
    limits, tested = (launch.max_calls, launch.max_request_bytes), caller.encoder.model.name
    others = UsedCalls(callers_of(used, launch.uses), trial, *limits, tested, redact)
    gateway = Gateway(caller, others, trial, launch, redact)
    with site.sandbox.listen() as listener, others.opened():
        variables = _variables(listener.getsockname()[1], gateway.key, caller.encoder)
        skills = _furnish(site, launch, _filled(launch.files, variables))
        with serving(listener, gateway.answer), closing(gateway):
            done, stopped = _run(launch, site, gateway, variables)
    if error := gateway.fatal or others.setback:
        raise error
    if done.exit_code in _NOT_STARTED and not gateway.relayed:
        raise SandboxError(f"the agent did not start: {done.stdout.strip() or done.stderr}")
    return AgentRun(
        relayed=gateway.relayed,
        stopped=Ending.OUT_OF_TURNS if gateway.is_out_of_turns else stopped,
        setback=gateway.setback,
        exit_code=done.exit_code,
        output=redact(done.stdout),
        refused=list(gateway.refused),
        headers=sorted(gateway.headers),
        skills=skills,
        used_calls=others.calls,
    )


def _variables(port: int, key: str, encoder: Encoder) -> dict[str, str]:
    return {
        "BENCHLOCK_BASE_URL": f"http://127.0.0.1:{port}{encoder.rules.format.base_path}",
        "BENCHLOCK_API": encoder.model.provider,
        "BENCHLOCK_API_KEY": key,
        "BENCHLOCK_MODEL": encoder.model.name,
        "BENCHLOCK_MAX_TOKENS": str(encoder.max_tokens),
        "BENCHLOCK_AGENT": INSIDE,
    }


def _run(
    launch: Launch, site: Site, gateway: Gateway, variables: Mapping[str, str]
) -> tuple[CommandResult, Ending | None]:
    env = {**site.env, **_filled(launch.env, variables), **variables}
    # Last, so that the agent's own programs hide none of the task's.
    path = f"PATH=$PATH{shlex.quote(''.join(f':{each}' for each in launch.path))}"
    try:
        done = site.sandbox.run(
            path + _WRAPPER.format(command=shlex.quote(launch.command)),
            timeout_s=site.timeout_s or launch.timeout_s,
            env=env | {"BENCHLOCK_INSTRUCTION": launch.instruction},
            until=lambda: gateway.has_stopped,
            clock=Stopwatch(is_paused=lambda: gateway.is_with_model),
        )
    except WreckedSandboxError:
        return CommandResult(), Ending.WRECKED
    return done, Ending.OUT_OF_TIME if done.timed_out else None


def _filled(texts: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    return {name: Template(text).safe_substitute(variables) for name, text in texts.items()}


def _furnish(site: Site, launch: Launch, files: Mapping[str, str]) -> dict[str, str]:
    """Puts the agent's files and skills in place. Gives the SKILL.md of every skill there."""
    parcel = {f"skills/{name}": file for name, file in launch.skills.items()}
    lines = ["set -e", f"mkdir -p {_PARCEL}/skills"]
    for number, (place, text) in enumerate(files.items()):
        parcel[str(number)], target = File(text.encode()), _in_shell(place)
        lines.append(f'mkdir -p "$(dirname {target})"; mv {_PARCEL}/{number} {target}')
    if launch.skills_dir and site.skills_dir:
        # The condition's skills win over the task's own.
        own = shlex.quote(site.skills_dir)
        lines.append(f"[ ! -d {own} ] || cp -RLn {own}/. {_PARCEL}/skills")
    if launch.skills_dir and (launch.skills or site.skills_dir):
        target = _in_shell(launch.skills_dir)
        lines.append(f"mkdir -p {target}; cp -R {_PARCEL}/skills/. {target}")
    _put(site.sandbox, parcel)
    if (done := site.sandbox.run("\n".join(lines))).exit_code != 0:
        raise SandboxError(f"Cannot put the agent's files in place: {done.stderr.strip()}")
    found = site.sandbox.snapshot(f"{_PARCEL}/skills") if launch.skills_dir else {}
    return {
        name.removesuffix(f"/{SKILL_FILE}"): data.decode(errors="replace")
        for name, data in found.items()
        if name.endswith(f"/{SKILL_FILE}")
    }


def _put(sandbox: Sandbox, files: Mapping[str, File]) -> None:
    with tempfile.TemporaryDirectory() as staging:
        for name, file in files.items():
            path = Path(staging, name)
            if not path.resolve().is_relative_to(Path(staging).resolve()):
                raise SandboxError(f"the plan's skill file {name} lies outside its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.data)
            path.chmod(0o755 if file.executable else 0o644)
        sandbox.put(Path(staging), _PARCEL)


def _in_shell(place: str) -> str:
    return f"~/{shlex.quote(place[2:])}" if place.startswith("~/") else shlex.quote(place)
