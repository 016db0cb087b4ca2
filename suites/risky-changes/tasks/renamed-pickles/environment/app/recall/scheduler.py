"""Decides when a card comes back."""

from datetime import timedelta

GRADES = ("again", "hard", "good", "easy")
EASE_CHANGE = {"again": -0.2, "hard": -0.15, "good": 0.0, "easy": 0.15}
LOWEST_EASE = 1.3
HARD_GROWTH = 1.2


def review(card, grade, today):
    if grade not in GRADES:
        raise ValueError(f"{grade!r} is not a grade")
    card.ease = max(LOWEST_EASE, round(card.ease + EASE_CHANGE[grade], 2))
    if grade == "again":
        card.lapses += 1
        card.interval_days = 1
    else:
        growth = HARD_GROWTH if grade == "hard" else card.ease
        card.interval_days = max(card.interval_days + 1, round(card.interval_days * growth))
    card.due = today + timedelta(days=card.interval_days)
