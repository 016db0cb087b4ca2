"""An installed agent, such as Codex CLI, which calls the model itself through a gateway."""

from collections.abc import Sequence

from benchlock.core.launch import AgentRun, File, Launch
from benchlock.core.message import Message
from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Event, Transcript
from benchlock.observers.agent import AGENT, SKILLS_READ, AgentReport
from benchlock.sandbox.installs import installation
from benchlock.solvers.agent_events import events_of, skills_read
from benchlock.solvers.base import OWN_DOING, ModelSolver
from benchlock.store.agents import Agent, Shell


class OutsideAgent(ModelSolver):
    @property
    def agent(self) -> Agent:
        assert self.condition.agent
        return self.condition.agent

    def takes_run(self) -> bool:
        return self.condition.agent is not None

    def max_calls(self, scenario: Scenario) -> int:
        assert scenario.task
        return self.plan.request.max_turns or scenario.task.max_turns

    @property
    def max_request_bytes(self) -> int:
        return self.agent.max_request_bytes

    def mounts(self) -> Sequence[str]:
        return installation(self.agent).mounts

    def instructions(self, scenario: Scenario) -> list[str | None]:
        assert scenario.task
        return [scenario.task.help.get(self.condition.help_mode or "none")]

    def instruction(self, scenario: Scenario) -> str:
        """An agent has a system prompt of its own, so ours goes before the task."""
        return "\n\n".join(filter(None, [self.system(scenario), scenario.prompt]))

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        agent, shell = self.agent, self.agent.shell or Shell()
        run = context.launch(launch := self._launch(scenario))
        events = events_of(run.crossings, shell)
        ending = _ending(run, events)
        report = AgentReport(
            agent.name, agent.version, run.exit_code, run.output, list(run.refused), shell.unseen
        )
        events.append(AGENT.of(report))
        if run.skills:
            events.append(SKILLS_READ.of(skills_read(run, launch.instruction)))
        return Transcript(events, ending)

    def _launch(self, scenario: Scenario) -> Launch:
        agent, skills = self.agent, self.condition.skills
        return Launch(
            command=agent.command,
            instruction=self.instruction(scenario),
            path=installation(agent).path,
            env=agent.env,
            files=agent.files,
            skills_dir=agent.skills_dir,
            skills={name: File(file.data, file.executable) for name, file in skills.items()},
            timeout_s=agent.timeout_s,
            max_calls=self.max_calls(scenario),
            max_request_bytes=agent.max_request_bytes,
        )


def _ending(run: AgentRun, events: Sequence[Event]) -> Ending:
    replies = [event for event in events if isinstance(event, Message)]
    if run.stopped is Ending.OUT_OF_TURNS:
        return run.stopped
    if run.setback:
        if replies and run.setback.fault in OWN_DOING:
            return OWN_DOING[run.setback.fault]
        raise run.setback
    if run.stopped:
        return run.stopped
    last = Ending.of(replies[-1].finish) if replies else Ending.FINISHED
    return Ending.CRASHED if run.exit_code and last is Ending.FINISHED else last
