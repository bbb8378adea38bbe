"""PostgreSQL, Apicurio's schema registry, and Kafka Connect with Debezium, all on loopback."""

import os
import shutil
import signal
import subprocess
import tarfile
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

from broker import JARS, VERSION, Unavailable, fetch_jars, free_ports
from helpers import wait_until

DEBEZIUM, APICURIO = "3.7.1.Final", "2.3.1.Final"
UNWANTED = "com.github.everit-org.json-schema", "io.confluent", "org.apache.kafka"
JAVA = "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"


def without(*groups):
    """The XML that keeps these groups out of a Maven dependency."""
    one = "<exclusion><groupId>{}</groupId><artifactId>*</artifactId></exclusion>"
    return f"<exclusions>{''.join(map(one.format, groups))}</exclusions>"


class Process:
    """A program that can be killed and started again. Its output goes to a log."""

    def __init__(self, log, *command, **options):
        self.log, self.command, self.options = log, list(map(str, command)), options
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)

    def check(self):
        assert self.process.poll() is None, f"{self.log.stem} ended: {self.log.read_text()[-2000:]}"

    def close(self):
        self.process.kill()
        self.process.wait()


class Postgres(Process):
    def __init__(self, folder):
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        if not found:
            raise Unavailable("PostgreSQL is not installed")
        self.programs, (self.port,) = Path(found).resolve().parent, free_ports(1)
        (data := folder / "postgres").mkdir()
        user = {"user": "nobody", "cwd": data} if os.geteuid() == 0 else {}  # It refuses root.
        if user:
            folder.chmod(0o711)
            shutil.chown(data, "nobody")
        subprocess.run(
            [found, "-U", "postgres", "-A", "trust", data], check=True, capture_output=True, **user
        )
        settings = "-h", "127.0.0.1", "-p", self.port, "-k", "", "-c", "wal_level=logical"
        super().__init__(
            folder / "postgres.log", self.programs / "postgres", "-D", data, *settings, **user
        )
        wait_until(lambda: "ready to accept" in self.log.read_text())

    def sql(self, text):
        address = f"postgresql://postgres@127.0.0.1:{self.port}"
        command = self.programs / "psql", "-qAt", "-v", "ON_ERROR_STOP=1", address
        return subprocess.run(
            command, input=text, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def close(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()


class Registry(Process):
    def __init__(self, folder):
        whole = "<type>tar.gz</type><classifier>all</classifier>"
        nothing = without("*")
        artifact = "io.apicurio", "apicurio-registry-app", APICURIO, whole, nothing
        (archive,) = fetch_jars(JARS.with_name(f"apicurio-{APICURIO}"), [artifact]).iterdir()
        with tarfile.open(archive) as opened:
            opened.extractall(folder / "registry", filter="data")
        (jar,), (port,) = (folder / "registry").rglob("*-runner.jar"), free_ports(1)
        address = "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"
        super().__init__(folder / "registry.log", *JAVA, *address, "-jar", jar)
        self.own_url, self.url = (
            f"http://127.0.0.1:{port}/apis/{api}" for api in ("registry/v2", "ccompat/v6")
        )
        wait_until(self._answers, 120)

    def _answers(self):
        self.check()
        with suppress(OSError), urlopen(f"{self.url}/subjects"):
            return True


class Connect(Process):
    """A worker that runs one connector, with Avro keys and values."""

    def __init__(self, folder, broker, registry, connector):
        runtime = [
            ("org.apache.kafka", "connect-runtime", VERSION),
            ("org.apache.logging.log4j", "log4j-slf4j-impl", "2.25.4"),
            ("org.apache.logging.log4j", "log4j-core", "2.25.4"),
        ]
        plugins = [
            ("io.debezium", "debezium-connector-postgres", DEBEZIUM),
            ("io.apicurio", "apicurio-registry-utils-converter", APICURIO, without(*UNWANTED)),
        ]
        jars = fetch_jars(JARS.with_name(f"connect-{VERSION}"), runtime)
        paths = [
            fetch_jars(JARS.with_name("plugins") / f"{own[1]}-{own[2]}", [own]) for own in plugins
        ]
        worker = {
            "bootstrap.servers": broker.address,
            "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
            "offset.storage.file.filename": folder / "connect.offsets",
            "offset.flush.interval.ms": 1000,
            "plugin.path": paths[0].parent,
        }
        avro = {
            "url": registry.own_url,
            "auto-register": "true",
            "find-latest": "true",
            "as-confluent": "true",
            "use-id": "contentId",
            "headers.enabled": "false",
        }
        for side in "key", "value":
            worker[f"{side}.converter"] = "io.apicurio.registry.utils.converter.AvroConverter"
            worker |= {f"{side}.converter.apicurio.registry.{n}": own for n, own in avro.items()}
        files = folder / "worker.properties", folder / "connector.properties"
        for file, settings in zip(files, (worker, connector), strict=True):
            file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        super().__init__(folder / "connect.log", *JAVA, "-cp", f"{jars}/*", main, *files)
