"""Settings, read from SNIP_* variables. docs/settings.md explains each."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import SnipError, describe_problems

Folder = Annotated[Path, AfterValidator(Path.expanduser)]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SNIP_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    database_url: str | None = Field(None, repr=False)
    home: Folder = Field(default_factory=lambda: user_data_path("snip"))
    cache: Folder = Field(default_factory=lambda: user_cache_path("snip"))

    # Only a new database takes this model; after that, `snip model switch` changes it.
    model: str = "sentence-transformers/all-mpnet-base-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    device: str = "cpu"
    encoder_threads: int | None = Field(None, ge=1)

    pool_size: int = Field(16, ge=2)
    statement_timeout: float = Field(10.0, gt=0, le=86_400)
    max_waiting: int = Field(256, ge=0)
    rate_limit: float | None = Field(None, gt=0)
    background_work: bool = True
    index_threshold: int = Field(20_000, ge=100)
    signs_megabytes: int = Field(128, ge=0)

    cors_origins: str = ""
    log_level: LogLevel = "info"
    log_queries: bool = False


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = [{**p, "loc": [f"SNIP_{p['loc'][0]}".upper()]} for p in error.errors()]
        raise SnipError("invalid_setting", describe_problems(problems)) from None
