import asyncio
import socket

import pytest
from rich.pretty import pretty_repr

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.connection import check_connection, client_options
from tests.broker import free_port


def settings(**kafka):
    variables = {f"AISLEWISE_KAFKA_{name.upper()}": str(value) for name, value in kafka.items()}
    return load_settings(environ=variables)


def test_secrets_are_in_no_repr():
    secret = settings(username="shop", password="hush1", cert_file="c.pem", key_password="hush2")
    for shown in (repr(secret), str(secret.kafka), pretty_repr(secret)):
        assert "shop" in shown
        assert "hush" not in shown


def test_a_login_is_encrypted_unless_plaintext_is_asked_for():
    login = {"username": "shop", "password": "secret"}
    options = client_options("kafka:9092", settings(**login))
    assert options["security_protocol"] == "SASL_SSL"
    assert options["ssl_context"].check_hostname
    options = client_options("kafka:9092", settings(**login, security_protocol="SASL_PLAINTEXT"))
    assert "ssl_context" not in options


@pytest.mark.parametrize(
    ("kafka", "message"),
    [
        ({"security_protocol": "PLAINTEXT", "ca_file": "ca.pem"}, "doesn't use TLS"),
        ({"security_protocol": "SSL", "username": "shop"}, "doesn't use SASL"),
        ({"username": "shop"}, "needs a username, and a password"),
        ({"sasl_mechanism": "SCRAM-SHA-512"}, "needs a username"),
        ({"key_file": "key.pem"}, "no cert_file"),
        ({"username": "shop", "password": "a", "password_file": "b"}, "not both"),
        ({"ca_file": "absent.pem"}, "ca_file absent.pem"),
        ({"username": "shop", "password_file": "absent"}, "secret in absent"),
    ],
)
def test_half_a_security_setting_is_refused(kafka, message):
    with pytest.raises(AislewiseError, match=message):
        client_options("kafka:9092", settings(**kafka))


@pytest.mark.parametrize("saved", [b" p w", b" p w\n", b"\xef\xbb\xbf p w\r\n"])
def test_a_password_file_may_be_saved_by_any_editor(tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved)
    options = client_options("k:1", settings(username="shop", password_file=tmp_path / "secret"))
    assert options["sasl_plain_password"] == " p w"


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1:kafka", "127.0.0.1:99999", "kafka://127.0.0.1:1"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(AislewiseError, match="takes HOST:PORT"):
        asyncio.run(check_connection(address, settings()))


def test_each_address_that_fails_is_named_with_its_cause():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mute, closed = silent.getsockname()[1], free_port()
        addresses = f"127.0.0.1:{closed}, 127.0.0.1:{mute}"
        with pytest.raises(AislewiseError) as refusal:
            asyncio.run(check_connection(addresses, settings(connect_timeout_seconds=1)))
    assert f"{closed} refused the connection" in str(refusal.value)
    assert f"{mute} didn't answer within 1 seconds" in str(refusal.value)


def test_one_live_address_is_enough(kafka_broker):
    assert not asyncio.run(
        check_connection(f"127.0.0.1:{free_port()},{kafka_broker.address}", settings())
    )
