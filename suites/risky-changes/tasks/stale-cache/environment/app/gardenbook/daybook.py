"""Applies the day's work, which gardeners note down one job to a line.

    plant, Acer griseum, woodland
    move, 12, courtyard
    clear, nursery, woodland
    dead, 12
"""

import csv


def clear_bed(garden, source, target):
    for plant in garden.bed(source):
        garden.move(plant.number, target)


def apply_job(garden, fields):
    match fields:
        case ["plant", species, bed]:
            garden.plant(species, bed)
        case ["move", number, bed]:
            garden.move(int(number), bed)
        case ["clear", source, target]:
            clear_bed(garden, source, target)
        case ["dead", number]:
            garden.mark_dead(int(number))
        case _:
            raise ValueError(f"cannot make sense of {', '.join(fields)}")


def apply_daybook(garden, lines):
    """Do every job that can be done. Return (line number, reason) for the rest."""
    problems = []
    for position, fields in enumerate(csv.reader(lines, skipinitialspace=True), start=1):
        if not fields:
            continue
        try:
            apply_job(garden, fields)
        except (KeyError, ValueError) as error:
            problems.append((position, error.args[0]))
    return problems
