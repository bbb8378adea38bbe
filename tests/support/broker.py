"""Apache Kafka, from Maven Central's jars, on loopback. Run this file for a broker to try."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

from kafka import KafkaAdminClient, errors

VERSION = "4.3.2"
USER, PASSWORD = "tester", "a-password-for-tests"
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "streamsim", VERSION)
ARTIFACTS = [
    ("org.apache.kafka", "kafka_2.13", VERSION),
    ("org.apache.logging.log4j", "log4j-slf4j-impl", "2.25.4"),
    ("org.apache.logging.log4j", "log4j-core", "2.25.4"),
]
PROPERTIES = """
process.roles=broker,controller
node.id={node}
controller.quorum.voters={voters}
listeners=PLAINTEXT://127.0.0.1:{plain},SASL_SSL://127.0.0.1:{secure},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{plain},SASL_SSL://127.0.0.1:{secure}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs={folder}/data
auto.create.topics.enable=false
default.replication.factor={copies}
min.insync.replicas={in_sync}
offsets.topic.replication.factor={copies}
offsets.topic.num.partitions=1
transaction.state.log.replication.factor={copies}
transaction.state.log.min.isr={in_sync}
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.dedupe.buffer.size=8388608
log.cleaner.backoff.ms=500
ssl.keystore.location={folder}/keystore.p12
ssl.keystore.type=PKCS12
ssl.keystore.password={password}
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:{user}
sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=\
org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
unsecuredLoginStringClaim_sub="broker";
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}="{password}";
"""


class Unavailable(Exception):
    pass


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [s.getsockname()[1] for s in sockets]
    for s in sockets:
        s.close()
    return ports


def _run(*command, **options):
    if not shutil.which(command[0]):
        raise Unavailable(f"{command[0]} is not installed")
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {(done.stdout + done.stderr)[-500:]}")


def fetch_jars(folder, artifacts):
    """Each artifact is a group, a name, a version, and any further XML of a Maven dependency."""
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version>{''.join(more)}</dependency>"
        for group, name, version, *more in artifacts
    )
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        Path(scratch, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>streamsim</groupId>"
            "<artifactId>broker</artifactId><version>1</version><packaging>pom</packaging>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        _run(
            "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars", cwd=scratch
        )
        with suppress(OSError):  # Another run got there first.
            Path(scratch, "jars").rename(folder)
    return folder


class Broker:
    real = True

    def __init__(self, folder, port=None, node=0, controllers=None):
        """In a cluster, `controllers` has each node's port."""
        self.folder, self.settings = Path(folder), {}
        fetch_jars(JARS, ARTIFACTS)
        plain, secure, controller = free_ports(3)
        self.address, self.secure_address = f"127.0.0.1:{port or plain}", f"127.0.0.1:{secure}"
        self.certificate, self._config = (
            self.folder / "broker.pem",
            self.folder / "server.properties",
        )
        controllers = controllers or [controller]
        ports = {"plain": port or plain, "secure": secure, "controller": controllers[node]}
        voters = ",".join(f"{n}@127.0.0.1:{own}" for n, own in enumerate(controllers))
        ports |= {
            "node": node,
            "voters": voters,
            "copies": len(controllers),
            "in_sync": len(controllers) // 2 + 1,
        }
        self._config.write_text(
            PROPERTIES.format(folder=self.folder, user=USER, password=PASSWORD, **ports)
        )
        store = (
            "-keystore",
            self.folder / "keystore.p12",
            "-storepass",
            PASSWORD,
            "-alias",
            "broker",
        )
        names = "-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1,dns:localhost"
        _run("keytool", "-genkeypair", "-keyalg", "EC", *store, *names)
        _run("keytool", "-exportcert", "-rfc", *store, "-file", self.certificate)
        self._java = (
            "java",
            "-Xmx512m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            f"{JARS}/*",
        )
        _run(
            *self._java,
            "kafka.tools.StorageTool",
            "format",
            "-t",
            "c3RyZWFtc2ltLXRlc3RzIQ",
            "-c",
            self._config,
        )

    def launch(self):
        with (self.folder / "broker.log").open("a") as log:
            self.process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._config], stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        return self.ready()

    def ready(self):
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, errors.KafkaError):
                host, port = self.address.split(":")
                socket.create_connection((host, int(port)), 1).close()
                with self.admin() as admin:
                    admin.list_topics()
                    return self
            time.sleep(0.2)
        self.close()
        raise Unavailable(f"Kafka did not start: {(self.folder / 'broker.log').read_text()[-500:]}")

    def restart(self, between=lambda: None):
        self.process.terminate()
        self.process.wait()
        try:
            between()
        finally:
            self.start()

    def freeze(self, meanwhile):
        self.process.send_signal(signal.SIGSTOP)
        try:
            meanwhile()
        finally:
            self.process.send_signal(signal.SIGCONT)

    def close(self):
        self.process.kill()
        self.process.wait()

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def topic(self, partitions=1, name=None, **configs):
        name = name or f"t{uuid.uuid4().hex[:8]}"
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        with self.admin() as admin:
            admin.create_topics(
                {name: {"num_partitions": partitions, "configs": configs}}, wait_for_metadata=True
            )
        return name


class MockBroker:
    """librdkafka's mock cluster. Its topics have four partitions, and no ids or transactions."""

    real = False

    def __init__(self):
        from confluent_kafka import Producer

        self.settings = {"api_version": (2, 3)}
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (node,) = self._owner.list_topics(timeout=10).brokers.values()
        self.address = f"{node.host}:{node.port}"

    def topic(self, partitions=1):
        name = f"t{uuid.uuid4().hex[:8]}"
        self._owner.list_topics(name, timeout=10)
        return name

    def close(self):
        del self._owner


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Broker(folder, 9092).start()) as broker,
        ):
            for name in "pairs", "scores", "snapshots":
                broker.topic(3, name)
            print(
                f"Kafka is at {broker.address}, with topics pairs, scores and snapshots.",
                flush=True,
            )
            print("Ctrl-C stops it and deletes its data.", flush=True)
            broker.process.wait()
    except Unavailable as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        pass
