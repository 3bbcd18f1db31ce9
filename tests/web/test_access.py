import http.client
import ssl
from hashlib import sha256

import pytest
import trustme

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.settings.serve import ServeSettings, Token
from aislewise.web.api import OPERATIONS
from aislewise.web.server import check_exposure
from tests.web.serving import serve_here, small_shop

READ, CHANGE, OTHERS = "read-" * 4, "change-" * 4, "others-" * 4
FIELDS = {"item_id": "secret", "user_id": "f1", "items": ["secret"], "tag": "male"}


def ask(client, operation, **more):
    fields = {name: FIELDS[name] for name in operation.takes.__struct_fields__ if name in FIELDS}
    return getattr(client, operation.method.lower())(operation.path, **fields, **more)


@pytest.fixture(scope="module")
def locked():
    others = Token(sha256(OTHERS.encode()).hexdigest(), ("other",), "change")
    with serve_here(small_shop(), Settings(serve=ServeSettings(READ, CHANGE, (others,)))) as client:
        yield client


@pytest.fixture(scope="module")
def local():
    with serve_here(small_shop()) as client:
        yield client


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.path)
def test_every_operation_checks_its_token(locked, operation):
    assert ask(locked, operation).status == 401
    assert ask(locked.with_token(READ + "x"), operation).status == 401
    is_change = operation.path in ("/v1/override", "/v1/erase")
    assert (ask(locked.with_token(READ), operation).status == 403) == is_change
    assert ask(locked.with_token(CHANGE), operation).status in (200, 404)
    if operation.path != "/v1/clients":
        assert ask(locked.with_token(OTHERS), operation).status == 403
        assert ask(locked.with_token(OTHERS), operation, client_id="other").status in (200, 404)


def test_a_limited_token_learns_nothing_of_other_clients(locked):
    limited = locked.with_token(OTHERS)
    assert limited.get("/v1/clients").body == {"clients": ["other"], "access": "change"}
    assert limited.get("/v1/overview", client_id="other").body["traffic"] is None
    assert [each.get("/metrics").status for each in (locked, limited)] == [401, 403]
    assert locked.with_token(READ).get("/v1/clients").body["clients"] == ["default", "other"]


def test_health_needs_no_token(locked):
    assert [locked.get(path).status for path in ("/ready", "/live")] == [200, 200]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "shop.example"])
def test_only_loopback_goes_without_tokens(host):
    with pytest.raises(AislewiseError, match="needs tokens"):
        check_exposure(host, ServeSettings())
    check_exposure(host, ServeSettings(read_token=READ))


def test_tokens_come_from_the_config_and_are_never_shown(tmp_path):
    config = tmp_path / "aislewise.toml"
    config.write_text(f'[[serve.tokens]]\nsha256 = "{"a" * 64}"\nclients = ["north"]\n')
    settings = load_settings(config, {"AISLEWISE_SERVE_CHANGE_TOKEN": CHANGE})
    assert settings.serve == ServeSettings(None, CHANGE, (Token("a" * 64, ("north",), "read"),))
    assert CHANGE not in repr(settings)
    with pytest.raises(AislewiseError, match="16 to 512") as refusal:
        load_settings(None, {"AISLEWISE_SERVE_READ_TOKEN": "hunter2"})
    assert "hunter2" not in str(refusal.value)


def test_one_token_cannot_mean_two_things():
    with pytest.raises(AislewiseError, match="listed twice"):
        check_exposure("127.0.0.1", ServeSettings(READ, READ))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "127.0.0.1.shop.example:8080"},
        {"Host": "[::1"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Origin": "http://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_a_request_from_elsewhere_neither_reads_nor_changes(local, headers):
    assert local.get("/v1/user", headers, user_id="f1").status == 403
    assert local.post("/v1/erase", headers, user_id="f1").status == 403
    assert local.get("/v1/user", {"Origin": local.url}, user_id="f1").status == 200


def test_a_form_cannot_post(local):
    assert local.post("/v1/erase", {"Content-Type": "text/plain"}, user_id="f1").status == 415


def test_tls(tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    with serve_here(settings=Settings(serve=ServeSettings(cert_file=str(pem)))) as server:
        address = server.url.removeprefix("https://")
        connection = http.client.HTTPSConnection(address, context=context)
        connection.request("GET", "/ready")
        assert connection.getresponse().status == 200
        connection.close()
