"""Made-up text that compresses about as well as English does, to two fifths."""

import random
from functools import cache
from itertools import accumulate

_LETTERS = "eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk"
_WORDS = 20_000


@cache
def _vocabulary():
    """Common words are short, and the Nth is used 1/N as often as the first."""
    chance, ranks = random.Random(0), range(1, _WORDS + 1)
    lengths = (chance.randint(2, 3 + len(str(rank**2))) for rank in ranks)
    spelt = ["".join(chance.choices(_LETTERS, k=length)) for length in lengths]
    return chance.choices(spelt, cum_weights=list(accumulate(1 / n for n in ranks)), k=2**17)


def words(count, seed):
    return random.Random(seed).choices(_vocabulary(), k=count)


@cache
def _lines():
    """So many that one seldom comes again within a compressor's reach."""
    drawn = words(3_600_000, "lines")
    return [" ".join(drawn[at : at + 12]) + "." for at in range(0, len(drawn), 12)]


def text(size, seed):
    return "\n".join(random.Random(seed).choices(_lines(), k=size // 40))[:size]
