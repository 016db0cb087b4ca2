"""Install outside agents, or lm-eval, into this machine's cache."""

from typer import Argument

from benchlock.config.agents import agent_files, agent_named
from benchlock.core.console import note
from benchlock.core.files import write_file
from benchlock.core.project import Project
from benchlock.core.versions import LM_EVAL
from benchlock.sandbox import installs
from benchlock.scorers.lm_eval import process


def install(
    agents: list[str] = Argument(help="Files under conf/agents/, such as codex, or lm-eval."),
) -> None:
    project = Project.find()
    named = [agent_named(project, name) for name in agents if name != LM_EVAL]
    if LM_EVAL in agents:
        print(
            f"{process.LABEL} is {'now' if process.install() else 'already'} in {process.folder()}."
        )
    for agent in named:
        _adopt(project, agent.name)
        if (folder := installs.folder_of(agent)) is None:
            print(f"{agent.name} names no `npm` or `pip` package, so there is nothing to install.")
            continue
        note(f"Installing {agent.label}.")
        print(f"{agent.label} is {'now' if installs.install(agent) else 'already'} in {folder}.")


def _adopt(project: Project, name: str) -> None:
    """A bundled file may change with an upgrade, and a frozen plan would take that for drift."""
    own = project.conf / f"agents/{name}.yaml"
    if (project.conf / "config.yaml").exists() and not own.exists():
        write_file(own, agent_files(project)[name].read_bytes())
        note(f"conf/agents/{name}.yaml is now in the project.")
