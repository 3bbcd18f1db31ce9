"""Against a broker that has a listener for each kind of security, and access rights."""

import asyncio
import json
import os
import subprocess

import pytest

from aislewise.models.model import encode_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Erase
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.published_models import publish_model
from aislewise.streams.kafka.sending import Sender
from tests.cluster import AISLEWISE, Cluster
from tests.kafka_settings import settings_for
from tests.secured_broker import PASSWORD, SecuredBroker

pytestmark = pytest.mark.kafka

CA = {"ca_file": "ca.pem"}
LOGIN = {"username": "shop", "password": PASSWORD}
MUTUAL = CA | {"cert_file": "client.pem", "key_file": "client.key", "key_password": PASSWORD}


@pytest.fixture(scope="module")
def secured():
    with SecuredBroker() as broker:
        yield broker


@pytest.fixture(autouse=True)
def beside_the_certificates(secured, monkeypatch):
    monkeypatch.chdir(secured.folder)


def send_one(address, settings):
    async def send():
        async with Sender(address, settings) as sender:
            await sender.send_events([Erase(user_id="u1")])

    asyncio.run(send())


@pytest.mark.parametrize(
    ("listener", "kafka"),
    [
        ("TLS", CA),
        ("MUTUAL", MUTUAL),
        ("LOGIN", CA | LOGIN),
        ("LOGIN", CA | LOGIN | {"sasl_mechanism": "SCRAM-SHA-256"}),
        ("LOGIN", CA | LOGIN | {"sasl_mechanism": "SCRAM-SHA-512"}),
        ("CLEAR", LOGIN | {"security_protocol": "SASL_PLAINTEXT"}),
    ],
)
def test_an_event_goes_there_and_back(secured, listener, kafka):
    prefix = secured.new_prefix()
    address, settings = secured.addresses[listener], settings_for(prefix, **kafka)
    send_one(address, settings)
    [(_, [record])] = read_to_end(address, settings, [f"{prefix}users"])
    assert record.value == b'{"type":"erase","user_id":"u1"}'


@pytest.mark.parametrize(
    ("listener", "kafka", "message"),
    [
        ("LOGIN", CA | LOGIN | {"password": "guess"}, "refused the login of 'shop'"),
        (
            "LOGIN",
            CA | LOGIN | {"password": "guess", "sasl_mechanism": "SCRAM-SHA-512"},
            "refused the login of 'shop'",
        ),
        ("LOGIN", CA, "hung up on a SSL connection"),
        ("CLEAR", LOGIN, "hung up on a SASL_SSL connection"),
        (
            "CLEAR",
            LOGIN | {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "SCRAM-SHA-256"},
            "doesn't offer the sasl_mechanism SCRAM-SHA-256",
        ),
        ("PLAINTEXT", CA, "hung up on a SSL connection"),
        ("TLS", {}, "hung up on a PLAINTEXT connection"),
        ("TLS", CA | LOGIN, "takes no SASL login"),
        ("TLS", {"security_protocol": "SSL"}, "certificate that isn't trusted"),
        ("MUTUAL", CA, "client certificate"),
        ("MUTUAL", MUTUAL | {"key_password": None}, "needs its key_password"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, caplog, listener, kafka, message):
    caplog.set_level("INFO")
    with pytest.raises(AislewiseError, match=message) as refusal:
        send_one(secured.addresses[listener], settings_for("refused.", **kafka))
    assert not any(secret in f"{refusal.value}{caplog.text}" for secret in (PASSWORD, "guess"))


def test_the_certificate_must_be_for_the_host_that_was_asked_for(secured):
    address = secured.addresses["TLS"].replace("127.0.0.1", "localhost")
    with pytest.raises(AislewiseError, match="Hostname mismatch"):
        send_one(address, settings_for("refused.", **CA))


def test_a_missing_right_is_named(secured):
    prefix, address = secured.new_prefix(rights=False), secured.addresses["LOGIN"]
    settings = settings_for(prefix, **CA, **LOGIN)
    with pytest.raises(AislewiseError, match="hidden from this login, and can't be created"):
        send_one(address, settings)
    secured.allow("topic", prefix, "create", "describe")
    with pytest.raises(AislewiseError, match="needs the Write right"):
        send_one(address, settings)
    send_one(secured.address, settings_for(prefix))
    with pytest.raises(AislewiseError, match=f"needs the Read right on {prefix}users"):
        list(read_to_end(address, settings, [f"{prefix}users"]))


def test_a_worker_and_the_commands_need_only_the_documented_rights(secured, tmp_path):
    (tmp_path / "secret").write_text(f"{PASSWORD}\n")
    config = f"""
        [kafka]
        ca_file = "{secured.folder}/ca.pem"
        sasl_mechanism = "SCRAM-SHA-512"
        username = "shop"
        password_file = "secret"
    """
    events = tmp_path / "events.csv"
    events.write_text("item_id,title\ntee,Men's tee\n")
    variables = {"AISLEWISE_TOPICS_PREFIX": secured.new_prefix()}
    address, options = secured.addresses["LOGIN"], ["--verbose"]
    with Cluster(
        address, tmp_path, workers=1, config=config, variables=variables, options=options
    ) as cluster:
        cluster.aislewise("send", events)
        cluster.send_raw("purchases", [b'{"item_id": "tee"}'])
        asyncio.run(publish_model(address, cluster.settings, "other", encode_models({})))
        cluster.wait_idle()
        cluster.aislewise("export", "--out", tmp_path)
        for command in (["resend"], ["conflicts"], ["explain", "item", "tee"]):
            cluster.aislewise(*command)
        assert cluster.workers[0].stop() == 0
    assert json.loads((tmp_path / "item-tags.jsonl").read_text())["tag"] == "male"
    assert json.loads((tmp_path / "dead-letters.jsonl").read_text())["offset"] == 0
    assert PASSWORD not in cluster.workers[0].log


def test_a_worker_that_is_refused_exits_and_says_why(secured, tmp_path):
    login = CA | LOGIN | {"password": "guess"}
    variables = {f"AISLEWISE_KAFKA_{name.upper()}": value for name, value in login.items()}
    command = [*AISLEWISE, "worker", "--broker", secured.addresses["LOGIN"], "--state", tmp_path]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 1
    assert "refused the login of 'shop'" in done.stderr
    assert "guess" not in done.stderr
