"""What differs from one harbour to the next."""

from typing import Optional

from pydantic import BaseSettings, Field


class Settings(BaseSettings):
    harbour: str
    database_path: str = Field(":memory:", env="DATABASE_PATH")
    flood_level_cm: int = Field(450, gt=0)
    max_jump_cm: int = Field(80, gt=0)
    alert_address: Optional[str]

    class Config:
        env_prefix = "TIDE_"
        allow_mutation = False


def load_settings(assignments=()):
    """Build the settings from the environment and `name=value` strings."""
    overrides = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"expected name=value, got {assignment!r}")
        overrides[name.strip()] = value.strip()
    return Settings(**overrides)
