"""Settings, read from SNIP_* variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import SnipError, describe_problems


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SNIP_", env_ignore_empty=True, frozen=True)

    database_url: str | None = Field(None, repr=False)
    home: Path = Field(default_factory=lambda: user_data_path("snip"))
    cache: Path = Field(default_factory=lambda: user_cache_path("snip"))

    # Only a new database takes this model; after that, `snip model switch` changes it.
    model: str = "sentence-transformers/all-mpnet-base-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    device: str = "cpu"
    encoder_threads: int | None = Field(None, ge=1)

    pool_size: int = Field(16, ge=2)
    statement_timeout: float = Field(10.0, gt=0)
    max_waiting: int = Field(256, ge=0)
    rate_limit: float | None = Field(None, gt=0)
    background_work: bool = True
    index_threshold: int = Field(20_000, ge=100)

    cors_origins: str = ""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_queries: bool = False


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = [{**p, "loc": [f"SNIP_{p['loc'][0]}".upper()]} for p in error.errors()]
        raise SnipError("invalid_setting", describe_problems(problems)) from None
