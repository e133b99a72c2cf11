"""The operator's settings, read from TAURHO_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 1_000_000
DATABASE, KEY_FILE = "taurho.db", "api_key"
DEMO_MODULE = "app.demo.partner"


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _in_s3(url: str) -> str:
    if not url.startswith("s3://") or "@" in url:
        raise ValueError("it is written s3://bucket or s3://bucket/prefix")
    return url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TAURHO_", env_ignore_empty=True, validate_default=True
    )

    store: Annotated[Path, AfterValidator(Path.resolve)] = Path("models_store")
    database_url: SecretStr | None = None
    blob_url: Annotated[str, AfterValidator(_in_s3)] | None = None
    api_key: SecretStr | None = None
    key_command: str | None = None
    callable_modules: Annotated[list[str], NoDecode, BeforeValidator(_words)] = []
    remote_hosts: Annotated[list[str], NoDecode, BeforeValidator(_words)] = []
    remote_seconds: PositiveFloat = 30
    remote_check_seconds: PositiveFloat = 60
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    demo: bool = False
    worker_jobs: PositiveInt = 2
    takeover_seconds: Annotated[float, Field(ge=1)] = 10
    drain_seconds: PositiveInt = 20
    sweep_seconds: Annotated[float, Field(ge=1)] = 600
    cache_mb: PositiveInt = 500

    max_model_mb: PositiveInt = 200
    max_unpacked_mb: PositiveInt = 1000
    max_compile_seconds: PositiveFloat = 120
    max_graph_seconds: PositiveFloat = 30
    max_table_mb: PositiveInt = 100
    max_batch_mb: PositiveInt = 1000
    max_reply_mb: PositiveInt = 10
    max_columns: PositiveInt = 5000
    min_job_rows: PositiveInt = 5
    max_job_rows: PositiveInt = 20_000
    max_json_rows: PositiveInt = 100_000
    max_file_rows: PositiveInt = 1_000_000
    max_items: PositiveInt = 20_000
    max_study_rows: PositiveInt = 200_000
    max_participant_rows: PositiveInt = 4000
    max_waiting_jobs: PositiveInt = 1000
    max_job_seconds: PositiveFloat = 900

    @property
    def key_file(self) -> Path:
        return self.store / KEY_FILE

    def allows_module(self, module: str) -> bool:
        return module in self.callable_modules or (self.demo and module == DEMO_MODULE)

    def limit(self, name: str) -> str:
        """A limit's value and variable, for the message that refuses what is past it."""
        return f"{getattr(self, name):,.10g} (TAURHO_{name.upper()})"
