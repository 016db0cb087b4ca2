"""What must be refused or said before an outside agent's run makes any call."""

from collections.abc import Iterator, Mapping

from benchlock.config.agents import bundled_agents
from benchlock.config.schema import Config, ModelConfig
from benchlock.core.agents import Agent, Shell
from benchlock.core.errors import BenchlockError
from benchlock.core.wording import listed
from benchlock.scorers.clibench.assertions import ON_COMMANDS, ON_OUTPUT, decidable
from benchlock.solvers.outside_agent import OutsideAgent
from benchlock.store.plan import Plan
from benchlock.store.scenarios import Scenarios

# Linux gives a program no longer argument or variable than 128 KiB.
_MOST_INSTRUCTION_BYTES = 120_000


def vet_agents(
    config: Config, models: Mapping[str, ModelConfig], plan: Plan, scenarios: Scenarios
) -> list[str]:
    """Raises for what cannot work, and gives warnings of the rest."""
    warnings: list[str] = []
    for model, condition in plan.cells:
        if (solver := OutsideAgent(plan, model, condition)).takes_run():
            if objection := next(_objections(solver, config, models[model], scenarios), None):
                raise BenchlockError(f"conditions.{condition}, on model {model}: {objection}")
            warnings += _warnings(solver, config, scenarios)
    return list(dict.fromkeys(warnings))


def _objections(
    solver: OutsideAgent, config: Config, model: ModelConfig, scenarios: Scenarios
) -> Iterator[str]:
    agent = solver.agent
    if solver.plan.kind == "questions":
        yield "an agent needs a cli-bench suite or Harbor tasks, and this suite only asks"
    if model.provider not in agent.apis:
        yield (
            f"{agent.name} speaks {' or '.join(agent.apis)} and the model {model.provider}, and "
            f"the gateway translates nothing: {_way_to_match(agent, model.provider)}"
        )
    if config.sandbox.engine == "host":
        yield "sandbox.engine=host would show the agent your keys: use bubblewrap or a container"
    if passed := {model.api_key_env, *model.headers_env.values()} & {*config.sandbox.pass_env}:
        yield f"sandbox.pass_env would give the agent the model's key: remove {passed.pop()}"
    for scenario in scenarios:
        if len(solver.instruction(scenario).encode()) > _MOST_INSTRUCTION_BYTES:
            yield f"the instruction of {scenario.id} is over {_MOST_INSTRUCTION_BYTES:,} bytes"
        shell = agent.shell or Shell()
        unseen, which = (["exit_code"], "only some") if shell.lenient else (shell.unseen, "no")
        if solver.plan.kind == "cli-bench" and not decidable(scenario.target, unseen):
            yield (
                f"no check of {scenario.id} can be decided, as {agent.name} tells {which} exit "
                "codes: give the task a `verify` or a check on a file"
            )


def _way_to_match(agent: Agent, provider: str) -> str:
    """Another agent comes first, as a model may take tools on one of its APIs alone."""
    able = [each.name for each in bundled_agents() if provider in each.apis]
    if agent.name in able:
        return (
            f"the bundled {agent.name} speaks it, so delete conf/agents/{agent.name}.yaml "
            f"and type `benchlock install {agent.name}`"
        )
    other_model = f"a model whose `provider` is {' or '.join(agent.apis)}"
    if not able:
        return f"choose {other_model}"
    return f"choose an agent that speaks {provider} ({', '.join(able)}), or {other_model}"


def _warnings(solver: OutsideAgent, config: Config, scenarios: Scenarios) -> Iterator[str]:
    if config.sandbox.network:
        yield f"with sandbox.network=true, the gateway is not {solver.agent.name}'s only way out"
    if solver.plan.kind == "cli-bench":
        yield from _doubtful_checks(solver.agent, scenarios)


def _doubtful_checks(agent: Agent, scenarios: Scenarios) -> Iterator[str]:
    def tasks_with(*kinds: str) -> str:
        tasks = (each for each in scenarios if any({*kinds} & {*one} for one in each.target))
        return listed([each.id for each in tasks])

    unseen = (agent.shell or Shell()).unseen
    if "exit_code" in unseen and (tasks := tasks_with("exit_code")):
        yield (
            f"`exit_code` cannot be decided for {agent.name}, which tells the model no exit codes, "
            f"so it is left out of the verdicts of {tasks}"
        )
    elif agent.shell and agent.shell.lenient and (tasks := tasks_with("exit_code")):
        yield (
            f"{agent.name} hides the exit code of some commands, so `exit_code` is left out of "
            f"the verdicts of {tasks} where one of those came last"
        )
    if "stderr" in unseen and (tasks := tasks_with(*ON_OUTPUT)):
        yield (
            f"stdout cannot be told from stderr for {agent.name}, "
            f"so the checks on output read both in {tasks}"
        )
    if agent.shell is None and (tasks := tasks_with(*ON_COMMANDS)):
        yield (
            f"conf/agents/{agent.name}.yaml has no `shell`, so the checks on commands in {tasks} "
            "see only calls of a tool that is named like a shell, and cannot decide on others"
        )
