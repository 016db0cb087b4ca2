"""Text for the label printer and the kiosks."""

from collections import Counter


def display_name(garden, species):
    taxon = garden.taxon(species)
    return f"{species} ({taxon.common_name})" if taxon else species


def plant_label(garden, number):
    plant = garden.record(number)
    taxon = garden.taxon(plant.species)
    lines = [display_name(garden, plant.species)]
    if taxon:
        lines.append(taxon.family.upper())
    lines.append(f"No. {plant.number:05}, {plant.bed if plant.alive else 'no longer living'}")
    return "\n".join(lines)


def bed_sign(garden, bed):
    counts = Counter(plant.species for plant in garden.bed(bed))
    lines = [f"{count} x {display_name(garden, name)}" for name, count in sorted(counts.items())]
    return "\n".join([bed.title(), *(lines or ["Being replanted"])])


def welcome_page(garden):
    census = garden.census()
    lines = [f"{sum(census.values())} plants in {len(census)} beds"]
    lines += [f"{bed.title()}: {count}" for bed, count in sorted(census.items())]
    return "\n".join(lines)
