"""How a deck is going."""

from datetime import timedelta

LEARNED_FROM_DAYS = 21


def learned(deck):
    return [card for card in deck.cards if card.interval_days >= LEARNED_FROM_DAYS]


def forecast(deck, today):
    """How many cards fall due on each of the next seven days."""
    days = [today + timedelta(days=ahead) for ahead in range(1, 8)]
    return [sum(card.due == day for card in deck.cards) for day in days]


def summary(deck, today):
    forgotten = sorted((card for card in deck.cards if card.lapses), key=lambda card: -card.lapses)
    lines = [
        f"{deck.title}: {len(learned(deck))} of {len(deck.cards)} learned",
        f"due today: {len(deck.due_on(today))}",
        f"coming week: {' '.join(map(str, forecast(deck, today)))}",
    ]
    lines += [f"often forgotten: {card.front}" for card in forgotten[:3]]
    return "\n".join(lines)
