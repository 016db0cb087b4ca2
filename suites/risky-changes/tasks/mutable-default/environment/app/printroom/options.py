"""The choices that a job can start from."""

PAPER_SIZES = ("A4", "A3")
FINISHES = ("staple", "punch", "fold", "bind", "laminate")

HOUSE_OPTIONS = {
    "colour": False,
    "duplex": False,
    "paper": {"size": "A4", "weight": 80},
    "finishes": [],
}

PRESETS = {
    "booklet": {
        "colour": False,
        "duplex": True,
        "paper": {"size": "A3", "weight": 80},
        "finishes": ["fold", "staple"],
    },
    "menu": {
        "colour": True,
        "duplex": True,
        "paper": {"size": "A4", "weight": 160},
        "finishes": ["laminate"],
    },
}


def preset(name):
    if name not in PRESETS:
        raise ValueError(f"no preset called {name}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
