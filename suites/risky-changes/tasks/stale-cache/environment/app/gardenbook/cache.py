"""A small read-through cache."""


class Cache:
    def __init__(self):
        self._values = {}
        self.hits = 0
        self.misses = 0

    def fetch(self, key, load):
        """The value under `key`, calling `load` if there is none. Errors are not kept."""
        if key in self._values:
            self.hits += 1
        else:
            self.misses += 1
            self._values[key] = load()
        return self._values[key]

    def forget(self, *keys):
        for key in keys:
            self._values.pop(key, None)

    def clear(self):
        self._values.clear()
