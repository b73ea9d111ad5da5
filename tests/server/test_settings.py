import pytest

from paystate.db.core.errors import OperatorError
from paystate.server.settings.models import Settings, load_settings
from tests.support.servers import get_error_message

SECRET = "hunter2"
RAZORPAY = "PAYSTATE_GATEWAYS__RAZORPAY__"


@pytest.fixture
def load_from(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def load_from(variables=(), file=b"", **options):
        (tmp_path / ".env").write_bytes(file)
        for name, value in dict(variables).items():
            monkeypatch.setenv(name, value)
        return load_settings(**options)

    return load_from


def test_defaults_are_live_mode_embedded_database_and_no_origins(load_from):
    settings = load_from()
    assert (settings.database_url, settings.sandbox) == (None, False)
    assert (settings.allowed_origins, settings.gateways) == ((), {})


def test_options_override_environment_which_overrides_file(load_from):
    file = b"PAYSTATE_DATA_DIR=file"
    assert load_from(file=file).data_dir.name == "file"
    assert load_from({"PAYSTATE_DATA_DIR": "environment"}, file).data_dir.name == "environment"
    assert load_from(file=file, data_dir="option").data_dir.name == "option"


def test_env_file_accepts_bom_crlf_and_comments(load_from):
    file = b'\xef\xbb\xbfexport paystate_log_level = "DEBUG" # loud\r\n\r\nnot ours at all\r\n'
    assert load_from(file=file).log_level == "debug"


@pytest.mark.parametrize("secret", ["123", "null", "a${HOME}b", '{"a":1}', "a#b"])
def test_secret_is_not_decoded_or_interpolated(load_from, secret):
    account = load_from(file=f"{RAZORPAY}WEBHOOK_SECRET={secret}".encode()).gateways["razorpay"]
    assert (account.kind, account.webhook_secret.get_secret_value()) == ("razorpay", secret)


@pytest.mark.parametrize(("sandbox", "mode"), [(False, "live"), (True, "test")])
def test_gateway_mode_defaults_to_test_in_sandbox(load_from, sandbox, mode):
    assert load_from({f"{RAZORPAY}WEBHOOK_SECRET": SECRET}, sandbox=sandbox).gateways["razorpay"].mode == mode


def test_origins_are_normalized(load_from):
    settings = load_from(
        {"PAYSTATE_ALLOWED_ORIGINS": '["HTTPS://Shop.example:443/", "http://localhost:3000"]'}
    )
    assert settings.allowed_origins == ("https://shop.example", "http://localhost:3000")


def test_unrelated_variables_are_ignored(load_from):
    assert load_from({"PAYSTATE_API_KEY": SECRET, "PAYSTATE_PORT": "tcp://paystate:80"}).gateways == {}


def test_settings_repr_hides_secrets(load_from):
    variables = {f"{RAZORPAY}{name}_SECRET": SECRET for name in ("KEY", "WEBHOOK", "OLD_WEBHOOK")}
    variables |= {f"{RAZORPAY}KEY_ID": "id", "PAYSTATE_DATABASE_URL": f"postgres://me:{SECRET}@db/shop"}
    assert SECRET not in repr(load_from(variables))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (f"{RAZORPAY}KEY_ID", SECRET, f"{RAZORPAY}KEY_SECRET is required"),
        (f"{RAZORPAY}KEY_SECRET", SECRET, f"{RAZORPAY}KEY_ID is required"),
        (f"{RAZORPAY}OLD_WEBHOOK_SECRET", SECRET, f"{RAZORPAY}WEBHOOK_SECRET is required"),
        (f"{RAZORPAY}WEBHOOK_SECERT", SECRET, f"did you mean {RAZORPAY}WEBHOOK_SECRET?"),
        (f"{RAZORPAY}MODE", SECRET, f"{RAZORPAY}MODE should be 'live' or 'test'"),
        (f"{RAZORPAY}OBSERVE_ONLY", SECRET, f"{RAZORPAY}OBSERVE_ONLY should be a valid boolean"),
        (f"{RAZORPAY}BASE_URL", SECRET, f"{RAZORPAY}BASE_URL must be a URL"),
        ("PAYSTATE_GATEWAYS_RAZORPAY_KEY_ID", SECRET, "PAYSTATE_GATEWAYS_RAZORPAY_KEY_ID is not a setting"),
        ("PAYSTATE_GATEWAY__STRIPE__KEY_ID", SECRET, "PAYSTATE_GATEWAY__STRIPE__KEY_ID is not a setting"),
        ("PAYSTATE_RAZORPAY_KEY_SECRET", SECRET, "PAYSTATE_RAZORPAY_KEY_SECRET is not a setting"),
        ("PAYSTATE_GATEWAYS__RAZORPY__WEBHOOK_SECRET", SECRET, "PAYSTATE_GATEWAYS__RAZORPY__KIND should be"),
        ("PAYSTATE_DATABSE_URL", SECRET, "did you mean PAYSTATE_DATABASE_URL?"),
        ("PAYSTATE_DB", f"postgres://me:{SECRET}@db/shop", "did you mean PAYSTATE_DATABASE_URL?"),
        (
            "PAYSTATE_DATABASE_URL",
            f"mysql://me:{SECRET}@db/shop",
            "PAYSTATE_DATABASE_URL must have the format",
        ),
        ("PAYSTATE_LISTEN_URL", f"postgres://me:{SECRET}@db/shop", "requires PAYSTATE_DATABASE_URL"),
        (
            "PAYSTATE_ALLOWED_ORIGINS",
            "https://*.example",
            "PAYSTATE_ALLOWED_ORIGINS must not contain a wildcard",
        ),
    ],
)
def test_invalid_variable_error_has_name_but_not_value(load_from, name, value, message):
    with pytest.raises(OperatorError) as raised:
        load_from({name: value})
    assert message in str(raised.value)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (f'PAYSTATE_DATABASE_URL="postgres://me:{SECRET}@db'.encode(), "PAYSTATE_DATABASE_URL in .env"),
        (f"PAYSTATE_DATABASE_URL: postgres://me:{SECRET}@db".encode(), "PAYSTATE_DATABASE_URL in .env"),
        ("PAYSTATE_SANDBOX=1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_malformed_env_file_is_rejected(load_from, file, message):
    with pytest.raises(OperatorError, match=message) as raised:
        load_from(file=file)
    assert SECRET not in str(raised.value)


def test_incomplete_gateway_fails_startup_before_creating_files(paystate, tmp_path):
    process = paystate("serve", "--port", 0, env={f"{RAZORPAY}KEY_SECRET": SECRET})
    assert get_error_message(process) == f"{RAZORPAY}KEY_ID is required."
    assert list(tmp_path.iterdir()) == []


def test_empty_variable_unsets_value_from_file(load_from):
    assert load_from({"PAYSTATE_LOG_LEVEL": " "}, b"PAYSTATE_LOG_LEVEL=debug").log_level == "info"


def test_gateway_account_combines_file_and_environment(load_from):
    settings = load_from({f"{RAZORPAY}KEY_ID": "123"}, f"{RAZORPAY}KEY_SECRET={SECRET}".encode())
    account = settings.gateways["razorpay"]
    assert (account.key_id, account.key_secret.get_secret_value()) == ("123", SECRET)


def test_settings_constructor_ignores_environment(monkeypatch):
    monkeypatch.setenv("PAYSTATE_DATABASE_URL", "postgresql://db/shop")
    assert Settings().database_url is None
