"""The command that opens the dashboard."""

import webbrowser
from typing import Annotated

from typer import Option

from benchlock.project import Project


def view(
    no_open: Annotated[bool, Option("--no-open", help="Only print the page's path.")] = False,
) -> None:
    """Open the dashboard, for every experiment. It needs no server and no network."""
    from benchlock.actions.inspecting.view import write_dashboard

    page = write_dashboard(Project.find())
    print(page)
    if not no_open:
        webbrowser.open(page.as_uri())
