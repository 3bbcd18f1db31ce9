"""A broker with TLS, mutual TLS, SASL and access rights, on certificates made for the run."""

import asyncio
import uuid

import trustme
from aiokafka.protocol.admin import CreateAclsRequest
from cryptography.hazmat.primitives import serialization

from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.connection import open_admin
from tests.broker import Broker

PASSWORD = "open-sesame"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"}
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_MODULES = "org.apache.kafka.common.security"
_PLAIN_LOGIN = f'{_MODULES}.plain.PlainLoginModule required user_shop="{PASSWORD}";'
# The codes of Kafka's protocol.
_RESOURCES = {"topic": 2, "group": 3, "transactional-id": 5}
_OPERATIONS = {"read": 3, "write": 4, "create": 5, "describe": 8, "describe-configs": 10}
_PREFIXED, _ALLOW = 4, 3


class SecuredBroker(Broker):
    """The user `shop` has only the rights it is given. Whoever doesn't log in has them all.

    Its folder holds ca.pem, and client.pem with client.key, which PASSWORD opens.
    """

    def __init__(self):
        users = [f"--add-scram={each}=[name=shop,password={PASSWORD}]" for each in SCRAM]
        super().__init__(listeners=LISTENERS, format_options=users)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("shop.test")
        key = _pkcs8(server, serialization.NoEncryption())
        (self.folder / "server.pem").write_bytes(key + server.cert_chain_pems[0].bytes())
        client.cert_chain_pems[0].write_to_path(self.folder / "client.pem")
        key = _pkcs8(client, serialization.BestAvailableEncryption(PASSWORD.encode()))
        (self.folder / "client.key").write_bytes(key)

    def _properties(self, protocols):
        return super()._properties(protocols) | {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "server.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "ca.pem",
            "ssl.principal.mapping.rules": "RULE:^.*$/shop/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.clear.plain.sasl.jaas.config": _PLAIN_LOGIN,
            "listener.name.login.sasl.enabled.mechanisms": ",".join(["PLAIN", *SCRAM]),
            "listener.name.login.plain.sasl.jaas.config": _PLAIN_LOGIN,
            **{
                f"listener.name.login.{each.lower()}.sasl.jaas.config": (
                    f"{_MODULES}.scram.ScramLoginModule required;"
                )
                for each in SCRAM
            },
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }

    def new_prefix(self, rights=True):
        """With the rights that docs/operations.md lists for a worker."""
        prefix = f"test-{uuid.uuid4().hex[:8]}."
        if rights:
            self.allow("topic", prefix, "read", "write", "create", "describe-configs")
            self.allow("group", prefix, "read")
            self.allow("transactional-id", prefix, "write")
        return prefix

    def allow(self, resource, prefix, *operations):
        async def request():
            async with open_admin(self.address, Settings()) as admin:
                for operation in operations:
                    rule = ("User:shop", "*", _OPERATIONS[operation], _ALLOW)
                    asked = CreateAclsRequest(_RESOURCES[resource], prefix, _PREFIXED, *rule)
                    response = await admin._send_request(asked)
                    assert not response.creation_responses[0][0], response

        asyncio.run(request())


def _pkcs8(certificate, encryption):
    """Kafka reads no other form of key."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )
