"""The settings models, and their loading from the environment and `.env`."""

import re
from collections.abc import Callable
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from paystate.db.core.connection import URL_FORMAT
from paystate.db.core.errors import OperatorError
from paystate.db.embedded.data_directory import contains_database
from paystate.domain.core.policy import DEFAULT_POLL_INTERVALS, Policy
from paystate.engine.rate_limits import KEY_REQUESTS_PER_SECOND
from paystate.server.settings.durations import parse_duration, parse_durations
from paystate.server.settings.environment import (
    NESTED_DELIMITER,
    PREFIX,
    format_variable_name,
    read_variables,
)

BUILT_IN_GATEWAYS = ("external", "sandbox")
DEFAULT_PORTS = {"http": 80, "https": 443}


def split_list(text: str) -> list[str]:
    """Split a list on commas, semicolons or whitespace, ignoring quotes and enclosing brackets."""
    text = re.sub(r"^\[(.*)\]$", r"\1", text.strip(), flags=re.DOTALL)
    return re.findall(r"""[^\s,;"']+""", text)


def _normalize_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _normalize_origin(text: str) -> str:
    """Return the origin in the form that browsers send in the Origin header."""
    try:
        url = urlsplit(text.lower().rstrip("/"))
        port = url.port
    except ValueError:
        raise ValueError("contains an origin with an invalid host or port") from None
    if url.scheme not in DEFAULT_PORTS or not url.hostname or url.path or url.query or "@" in url.netloc:
        raise ValueError("must list origins with a scheme, a host and no path, such as https://shop.example")
    if "*" in url.netloc:
        raise ValueError("must not contain a wildcard")
    host = url.netloc.removesuffix(f":{port}") if port == DEFAULT_PORTS[url.scheme] else url.netloc
    return f"{url.scheme}://{host}"


def _normalize_base_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", text, flags=re.IGNORECASE):
        raise ValueError("must be a URL such as https://gateway.example")
    return text.rstrip("/")


def _normalize_database_url(url: SecretStr) -> SecretStr:
    scheme, _, rest = url.get_secret_value().partition("://")
    if not re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme, flags=re.IGNORECASE):
        raise ValueError(f"must have the format {URL_FORMAT}")
    return SecretStr(f"postgresql://{rest}")


def _build_text_validator(parse: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


_DEFAULT_POLICY = Policy()

CaseInsensitive = BeforeValidator(_normalize_case)
Duration = Annotated[timedelta, _build_text_validator(parse_duration)]
DatabaseUrl = Annotated[SecretStr, AfterValidator(_normalize_database_url)]


class GatewaySettings(BaseModel):
    """The settings of one gateway account."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    kind: Annotated[Literal["razorpay", "cashfree", "stripe"], CaseInsensitive]
    key_id: str | None = None
    key_secret: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    old_webhook_secret: SecretStr | None = None
    base_url: Annotated[str, AfterValidator(_normalize_base_url)] | None = None
    observe_only: bool = False
    mode: Annotated[Literal["live", "test"], CaseInsensitive] = "live"
    check_after: Annotated[tuple[timedelta, ...], _build_text_validator(parse_durations)] = (
        DEFAULT_POLL_INTERVALS
    )
    calls_per_second: Annotated[float, Field(ge=0.1, le=100_000)] | None = None
    """Defaults to the adapter's rate limit."""

    def find_missing_setting(self) -> str | None:
        """Return the name of a credential that the other credentials require, if it is unset."""
        if self.key_id and not self.key_secret:
            return "key_secret"
        if self.key_secret and not self.key_id and self.kind != "stripe":
            return "key_id"
        # Cashfree signs its webhooks with the API secret.
        can_verify = self.webhook_secret or (self.kind == "cashfree" and self.key_secret)
        if not can_verify and (self.old_webhook_secret or not self.key_secret):
            return "webhook_secret"
        return None


class Settings(BaseModel):
    """The settings of a Paystate process."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    database_url: DatabaseUrl | None = None
    """Defaults to the embedded PostgreSQL in `data_dir`."""
    listen_url: DatabaseUrl | None = None
    """A direct connection for LISTEN and CLI commands, bypassing any pooler. Defaults to `database_url`."""
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Path(".paystate")
    allowed_origins: tuple[str, ...] = ()
    delivery_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    """Private networks that are allowed for outbound webhooks, including over plain HTTP."""
    sandbox: bool = False
    log_level: Annotated[Literal["debug", "info", "warning", "error"], CaseInsensitive] = "info"
    drain: Duration | None = None
    """How long a server keeps serving open keep-alive connections during shutdown."""
    key_requests_per_second: PositiveInt = KEY_REQUESTS_PER_SECOND
    """The rate limit per API key name, per worker."""
    stock_hold: Duration = _DEFAULT_POLICY.stock_reservation
    order_expiry: Duration = _DEFAULT_POLICY.expiry
    give_up_after: Duration = _DEFAULT_POLICY.payment_timeout
    give_up_slow_after: Duration = _DEFAULT_POLICY.delayed_payment_timeout
    checkout_token_grace: Duration = _DEFAULT_POLICY.token_grace
    reconcile_every: Duration = _DEFAULT_POLICY.reconcile_every
    reconcile_over: Duration = _DEFAULT_POLICY.reconcile_over
    settlement_timeout: Duration = _DEFAULT_POLICY.settlement_timeout
    data_retention: Duration | None = _DEFAULT_POLICY.data_retention
    gateways: dict[str, GatewaySettings] = {}

    def with_database(self, url: str) -> Settings:
        """Return a copy that uses `url` for direct connections, and for the pool if that has no URL."""
        secret = SecretStr(url)
        return self.model_copy(update={"database_url": self.database_url or secret, "listen_url": secret})

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _parse_origins(cls, origins: str | list[str]) -> list[str]:
        return [
            _normalize_origin(origin)
            for origin in (split_list(origins) if isinstance(origins, str) else origins)
        ]

    @field_validator("delivery_networks", mode="before")
    @classmethod
    def _parse_networks(cls, networks: str | list[str]) -> list[IPv4Network | IPv6Network]:
        texts = split_list(networks) if isinstance(networks, str) else networks
        try:
            return [ip_network(text, strict=False) for text in texts]
        except ValueError:
            raise ValueError("must list IP addresses or networks, such as 127.0.0.1, 10.0.0.0/8") from None

    @field_validator("gateways", mode="before")
    @classmethod
    def _default_kind_to_name(cls, accounts: dict[str, Any]) -> dict[str, Any]:
        return {
            name.lower(): {"kind": name} | account if isinstance(account, dict) else account
            for name, account in accounts.items()
        }

    @model_validator(mode="after")
    def _validate_and_apply_defaults(self) -> Self:
        if self.listen_url and not self.database_url:
            raise ValueError(
                f"{format_variable_name('listen_url')} requires {format_variable_name('database_url')}"
            )
        self.listen_url = self.listen_url or self.database_url
        for name, account in self.gateways.items():
            if name in BUILT_IN_GATEWAYS:
                raise ValueError(
                    f"{format_variable_name('gateways', name)} is reserved for a built-in gateway"
                )
            if missing_setting := account.find_missing_setting():
                raise ValueError(f"{format_variable_name('gateways', name, missing_setting)} is required")
            if self.sandbox and "mode" not in account.model_fields_set:
                account.mode = "test"
        return self


class _EnvironmentSettings(Settings, BaseSettings):
    """Settings that read their values from the environment. A plain `Settings` never does."""

    # Without decoding, a secret such as `123` or `null` is not parsed as JSON.
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter=NESTED_DELIMITER, enable_decoding=False
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        assert isinstance(env_settings, EnvSettingsSource)
        env_settings.env_vars = read_variables(Settings.model_fields, GatewaySettings.model_fields)
        return init_settings, env_settings


def load_settings(**options: Any) -> Settings:
    """Load the settings from the environment and `.env`. `options` that are not None take precedence."""
    overrides = {name: value for name, value in options.items() if value is not None}
    try:
        settings = _EnvironmentSettings(**overrides)
    except ValidationError as error:
        first_error = error.errors()[0]
        message = re.sub(r"^(Value error,|Input) ", "", first_error["msg"])
        subject = f"{format_variable_name(*first_error['loc'])} " if first_error["loc"] else ""
        raise OperatorError(f"{subject}{message}.") from None
    # Choosing either one could verify, restore or serve the wrong database.
    if settings.database_url and "data_dir" in overrides and contains_database(settings.data_dir):
        raise OperatorError(
            f"--data-dir {settings.data_dir} and PAYSTATE_DATABASE_URL (in the environment or .env) "
            "specify different databases; remove one of them."
        )
    return settings
