"""Recheck every hash and rebuild every published number, offline.

Of a bundle, only the hashes are checked unless --rebuild is given.
"""

from pathlib import Path

from typer import Argument, Option

from benchlock.core.errors import BenchlockError, CheckFailedError
from benchlock.core.escaping import printable
from benchlock.core.project import Project
from benchlock.exchange.verify.experiment import verifiable, verify_bundle
from benchlock.exchange.verify.experiment import verify as faults_of


def verify(
    targets: list[str] | None = Argument(
        None,
        metavar="[BUNDLE]...",
        help="Bundles, or experiment=NAME. By default, all under data/.",
    ),
    rebuild: bool = Option(
        False, "--rebuild", help="Rebuild a bundle's numbers too. This runs its own Python."
    ),
    any_size: bool = Option(
        False, "--any-size", help="Read a bundle's tables, however much memory they take."
    ),
) -> None:
    project = Project.find()
    recorded = verifiable(project)
    if not (targets or recorded):
        raise BenchlockError("nothing is recorded under data/")
    chosen = []
    for target in targets or recorded:
        if (name := target.removeprefix("experiment=")) in recorded:
            chosen.append(name)
        elif name == target:
            _verify_bundle(Path(target), rebuild, any_size)
        else:
            raise BenchlockError(f"nothing is recorded under data/{name}")
    failed = []
    for name in chosen:
        faults = faults_of(project, name)
        failed += [name] * bool(faults)
        for line in [f"FAULT: {fault}" for fault in faults] or [f"{name}: verified"]:
            print(printable(line), flush=True)
    if failed:
        raise CheckFailedError(f"{', '.join(failed)} failed verification")


def _verify_bundle(bundle: Path, rebuild: bool, any_size: bool) -> None:
    if not bundle.is_file():
        raise BenchlockError(f"{bundle} is neither a bundle's file nor a recorded experiment")
    digest, faults, scores_only = verify_bundle(bundle, rebuild, any_size)
    for fault in faults:
        print(printable(f"FAULT: {fault}"), flush=True)
    if faults:
        raise CheckFailedError(f"{bundle.name} failed verification")
    print(f"SHA-256: {digest}")
    if scores_only and rebuild:
        print(
            "The bundle holds scores only. Its verdicts are those that this project's record gives."
        )
    elif scores_only:
        print(
            "The hashes are verified, and every score, interval, rank and comparison was rebuilt "
            "from the verdicts.\nNot checked, as the bundle holds scores only: what was asked and "
            "answered, that the verdicts are right, the costs, and that no run was left out. "
            "Whoever has the record can check its runs with --rebuild."
        )
    elif rebuild:
        print("The hashes are verified, and every number was rebuilt from the raw replies.")
    else:
        print("The hashes are verified. --rebuild also rescores, which runs the bundle's Python.")
