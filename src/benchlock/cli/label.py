"""Grade a random sample of judged answers, blind, to measure the judge and correct its scores."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer
from typer import Option

from benchlock.cli.arguments import RUN_HELP, IncludeGated, Overrides, job_of, storable
from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable
from benchlock.core.files import shown
from benchlock.core.git import user_name
from benchlock.core.wording import counted
from benchlock.exchange.gated import refuse_gated
from benchlock.exchange.label_sheets import read_sheet, write_sheet
from benchlock.pipeline.corrections.labelling import USUAL_SAMPLE, Card, Dealer
from benchlock.pipeline.ledgers import catch_up
from benchlock.pipeline.rebuild import derived, refresh
from benchlock.report.pages.brief import WIDTH
from benchlock.report.pages.labels import label_sections
from benchlock.report.pages.terminal import print_sections

_SKIP, _UNDO, _QUIT = "s", "u", "q"
_MOST_GRADES_ON_A_KEY = 9


def label(
    overrides: Overrides = None,
    sample: int | None = Option(
        None, min=1, metavar="N", help=f"The sample's size, over all runs. At first {USUAL_SAMPLE}."
    ),
    run: list[str] | None = Option(None, help=f"{RUN_HELP} By default, the planned runs."),
    diagnostic: str | None = Option(None, metavar="NAME", help="Label for this judged diagnostic."),
    by: str | None = Option(None, metavar="NAME", help="Who labels. By default, git's user.name."),
    out: Path | None = Option(None, metavar="FILE", help="Write the sample as .csv or .xlsx."),
    filled: Path | None = Option(None, "--from", metavar="FILE", help="Take that file back."),
    include_gated: IncludeGated = False,
) -> None:
    if filled and (out or sample or run or diagnostic):
        raise BenchlockError("--from takes the file's own rows, so it goes only with --by")
    job = job_of(overrides)
    store, person = job.store, storable(by or user_name(job.project.home)).strip()
    if not (person or out):
        raise BenchlockError("a label says who gave it: add --by NAME, or set git's user.name")
    dealer = Dealer(*derived(store), person)
    if out:
        refuse_gated(store.gated(), include_gated)
        write_sheet(out, cards := dealer.sample(sample, run or [], diagnostic))
        print(printable(f"Wrote {counted(len(cards), 'answer')} to {shown(out)}."))
        print("Fill in `label` from the top, then type `benchlock label --from FILE --by NAME`.")
        return
    try:
        if filled:
            said = read_sheet(filled, dealer)
            if not by and any(dealer.given.get(card.item.id, to) != to for card, to in said):
                raise BenchlockError(
                    f"this would replace labels that {person} gave; say who filled in "
                    f"{shown(filled)}, with --by NAME"
                )
            read = f"Read {counted(len(said), 'label')} by {person}"
            print(printable(f"{read}, {dealer.keep(said)} of them new or changed."))
        elif not _ask(dealer, dealer.sample(sample, run or [], diagnostic), sample or USUAL_SAMPLE):
            return
    finally:
        catch_up(store)
        refresh(store)
    print_sections(label_sections(derived(store)[1], in_brief=True), WIDTH)


def _ask(dealer: Dealer, sample: Sequence[Card], size: int) -> bool:
    """Whether the person came to the end. Until then they see none of the judge's verdicts."""
    # Those of earlier sittings come first, so that undoing can reach back into them.
    cards = sorted(sample, key=lambda card: card.item.id not in dealer.given)
    at = start = sum(card.item.id in dealer.given for card in cards)
    while start < len(cards):
        card = cards[at] if at < len(cards) else None
        if card:
            _show(card, f"{at + 1} of {len(cards)}")
        if (said := _read(card)) == _UNDO:
            at = max(at - 1, 0)
            dealer.keep([(cards[at], None)])
        elif said == _QUIT or not card:
            break
        else:
            dealer.keep([(card, card.value(said))])
            at += 1
    left = sum(card.item.id not in dealer.given for card in sample)
    more = "These runs have no more." if len(sample) % size else "A larger --sample deals more."
    then = "The same command deals the rest." if left else more
    print(f"\nYou have labelled {len(sample) - left} of {len(sample)}. {then}")
    return not left


def _show(card: Card, place: str) -> None:
    print(f"\n── {place} ".ljust(WIDTH, "─"))
    parts = {"Question": card.question, "Rubric": card.rubric, "Answer": card.answer}
    for title, text in parts.items():
        # Indented, so that no line of an answer can pass for one of these titles.
        print(title, *(f"    {line}" for line in printable(text).split("\n")), sep="\n")


def _read(card: Card | None) -> str:
    """A label or a command. From a pipe it is a line, and a wrong one stops the rest."""
    scale, is_typed = card.item.opinion.scale if card else None, sys.stdin.isatty()
    keys = f"1 (worst) to {scale}" if scale else "p pass, f fail"
    prompt = (
        f"{keys}, s skip, u undo, q quit: " if card else "\nThat was the last. u undo, q quit: "
    )
    while True:
        print(prompt, end="", flush=True)
        try:
            is_key = is_typed and (scale or 0) <= _MOST_GRADES_ON_A_KEY
            said = (typer.getchar() if is_key else input()).strip().casefold()
        except (EOFError, KeyboardInterrupt):
            return _QUIT
        print(printable(said))
        if not card or said in (_SKIP, _UNDO, _QUIT) or card.value(said) is not None:
            return said
        if said and not is_typed:
            raise BenchlockError(f"{said!r:.40} is none of the keys. The labels before it are kept")
