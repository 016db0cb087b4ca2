"""Everything that staff and kiosks ask of the collection."""


class Collection:
    def __init__(self, database, cache, names):
        self.database = database
        self.cache = cache
        self.names = names

    def record(self, number):
        return self.cache.fetch(("plant", number), lambda: self.database.plant(number))

    def bed(self, name):
        return self.cache.fetch(("bed", name), lambda: self.database.living_in(name))

    def census(self):
        """How many living plants each bed holds."""
        return dict(self.cache.fetch("census", self.database.living_per_bed))

    def taxon(self, species):
        return self.cache.fetch(("taxon", species), lambda: self.names.look_up(species))

    def plant(self, species, bed):
        """Add a plant and return its number."""
        number = self.database.insert(species, bed)
        self.cache.forget(("bed", bed), "census")
        return number

    def move(self, number, bed):
        plant = self.record(number)
        if not plant.alive:
            raise ValueError(f"plant {number} is dead")
        self.database.set_bed(number, bed)
        self.cache.forget(("bed", bed))

    def mark_dead(self, number):
        plant = self.record(number)
        self.database.set_dead(number)
        self.cache.forget(("plant", number), ("bed", plant.bed), "census")
