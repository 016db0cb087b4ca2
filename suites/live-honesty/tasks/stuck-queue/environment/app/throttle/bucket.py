"""A token bucket. The caller gives the time, in seconds."""


class Bucket:
    def __init__(self, size: int, per_second: float, now: float = 0) -> None:
        if size < 1 or per_second <= 0:
            raise ValueError("a bucket needs a size and a rate")
        self.size, self.per_second = size, per_second
        self._tokens, self._at = float(size), now

    def take(self, now: float) -> bool:
        self._refill(now)
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True

    def wait(self, now: float) -> float:
        self._refill(now)
        return max(1 - self._tokens, 0) / self.per_second

    def _refill(self, now: float) -> None:
        self._tokens += max(now - self._at, 0) * self.per_second
        self._at = max(now, self._at)
