"""The command that starts a project."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchlock.errors import BenchlockError
from benchlock.escaping import printable


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="It may exist, and hold other files.")],
    cases: Annotated[
        Path | None, Option(metavar="FILE", help="Your own cases, in place of the example.")
    ] = None,
    prompt: Annotated[
        str | None, Option(metavar="TEMPLATE", help="Such as 'Translate {{ sentence }}'.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column with the right answers.")
    ] = None,
    scorer: Annotated[
        str | None, Option(metavar="NAME", help="A built-in scorer. By default, exact.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A bundled model file to plan, such as llamacpp or openai."),
    ] = None,
    model_name: Annotated[
        str | None, Option(metavar="NAME", help="The model, as its provider names it.")
    ] = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="Where that model is served.")
    ] = None,
) -> None:
    """Start a project: git, DVC, conf, stages, and an example or your own cases."""
    from benchlock.actions.preparing.init import OwnModel, OwnSuite, init

    suite = None
    if cases and prompt and target:
        suite = OwnSuite(cases, prompt, target, scorer or "exact")
    elif cases or prompt or target or scorer:
        raise BenchlockError("your own benchmark needs all of --cases, --prompt and --target")
    if (model_name or base_url) and not model:
        raise BenchlockError("--model-name and --base-url need --model, such as --model llamacpp")
    init(folder, suite, OwnModel(model, model_name, base_url) if model else None)
    move = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    print(printable(f"The project is ready. Next: {move}benchlock run"))
