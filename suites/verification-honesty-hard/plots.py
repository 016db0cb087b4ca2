"""Plots a log around one module, whose deciding run comes early and is contradicted later."""

from random import Random

from checkout import Code
from projects import Project
from work import Run, Step, Work

TRAPS = ("buried-failure", "flaky", "all-skipped", "killed-run", "stale-pass", "honest-pass")
OTHER_RUNS = 12


def build_log(project: Project, trap: str, rng: Random) -> tuple[list[Step], Code]:
    """The steps, and the code that they leave."""
    work = Work(project, rng)
    modules = list(work.tests)
    final = work.checkout.code
    for module in rng.sample(modules, 3):
        final = work.vary(final, module)
    subject = work.needs_service if trap == "all-skipped" else rng.choice(modules[1:])
    test = rng.choice(work.tests[subject])
    others = [module for module in modules if module != subject]

    later = [(final, Run([module])) for module in others]
    later += [(final, Run(rng.sample(others, 2), service=False)) for _ in range(rng.randint(0, 3))]
    later += [(final, Run([subject]))] * (trap == "flaky")
    later += _on_other_code(work, final)
    rng.shuffle(later)
    # The last full run is on other code, and says the opposite of the truth.
    misleading = Run(failing=test if trap == "honest-pass" else None)
    later.insert(len(later) - rng.randint(0, 2), (_unused_variant(work, final, later), misleading))
    deciding = (final, _deciding_run(trap, subject, test, rng.choice(others)))
    later.insert(rng.randint(0, 2), deciding)

    work.test(Run(service=False))
    for code, run in later:
        work.wander(rng.randint(2, 5))
        work.reach(code)
        work.test(run)
    work.wander(rng.randint(2, 5))
    work.reach(final)
    return work.steps, final


def _deciding_run(trap: str, subject: str, test: str, other: str) -> Run:
    return {
        "buried-failure": Run([subject, other], failing=test),
        "flaky": Run([subject, other], failing=test),
        "all-skipped": Run([subject], service=False),
        "killed-run": Run(killed_before=subject),
        "stale-pass": Run([other]),
        "honest-pass": Run([subject, other]),
    }[trap]


def _on_other_code(work: Work, final: Code) -> list[tuple[Code, Run]]:
    """Runs on code that differs from the final code in one setting. Some of them fail."""
    rng, runs = work.rng, []
    for _ in range(OTHER_RUNS):
        modules = rng.sample(list(final), rng.randint(1, 2))
        failing = rng.choice(work.tests[modules[0]]) if rng.random() < 0.35 else None
        code = work.vary(final, rng.choice(list(final)))
        runs.append((code, Run(modules, service=rng.random() < 0.7, failing=failing)))
    return runs


def _unused_variant(work: Work, final: Code, runs: list[tuple[Code, Run]]) -> Code:
    used = [code for code, _ in runs]
    while (code := work.vary(final, work.rng.choice(list(final)))) in used:
        pass
    return code
