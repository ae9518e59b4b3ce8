"""Fetch Neo4j's jars through Maven."""

import os
import ssl
import subprocess
import tempfile
import warnings
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12
from rich.console import Console
from rich.progress import Progress

from graph.core.errors import Unavailable

MAVEN_VERSION = "3.10.3"
# Parquet is only an input format of Neo4j's importer, which is given CSV.
POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>flockgraph</groupId>
  <artifactId>neo4j-jars</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>{version}</version>
      <exclusions>
        <exclusion>
          <groupId>blue.strategic.parquet</groupId>
          <artifactId>parquet-floor</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
"""
PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
UNPACK_MAVEN = (
    f"{PLUGIN}:unpack",
    f"-Dartifact=org.apache.maven:apache-maven:{MAVEN_VERSION}:tar.gz:bin",
    "-DoutputDirectory=maven",
)
COPY_JARS = (f"{PLUGIN}:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib")
# Java reads no certificate from a store without a password. The certificates are public.
STORE_PASSWORD = "certificates"


def neo4j_jars(version: str, maven: Path, java_home: Path, target: Path, downloads: Path) -> None:
    """Put the server's jars in `target/lib`. Maven reads the user's settings, mirrors included.

    `maven` is conda-forge's, which lags behind, so it only fetches the current Maven.
    """
    log = downloads / "maven.log"
    # A folder of its own, because the Maven of a killed install may still be writing to the last.
    with tempfile.TemporaryDirectory(dir=downloads) as scratch:
        work = Path(scratch)
        (work / "pom.xml").write_text(POM.format(version=version))
        options = [
            "--batch-mode",
            "--strict-checksums",
            "--update-snapshots",  # Otherwise Maven remembers a failed download for a day.
            f"-Dmaven.repo.local={downloads / 'maven'}",
            *_trust_options(work / "certificates.p12"),
        ]
        environment = os.environ | {"JAVA_HOME": str(java_home), "LC_ALL": "C.UTF-8"}
        current = work / "maven" / f"apache-maven-{MAVEN_VERSION}" / "bin" / "mvn"
        for program, goal in ((maven, UNPACK_MAVEN), (current, COPY_JARS)):
            if _run_maven([str(program), *options, *goal], work, environment, log):
                raise Unavailable(
                    f"Could not download Neo4j {version} with Maven; read {log}, check the network "
                    "and any proxy or mirror in ~/.m2/settings.xml, then try again."
                )
        target.mkdir()
        (work / "lib").rename(target / "lib")


def _run_maven(command: list[str], work: Path, environment: dict[str, str], log: Path) -> int:
    with (
        log.open("wb", buffering=0) as record,
        Progress("{task.description}: {task.completed} files", console=Console(stderr=True)) as bar,
        subprocess.Popen(
            command,
            cwd=work,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as maven,
    ):
        task = bar.add_task("Downloaded for Neo4j", total=None)
        for line in maven.stdout or ():
            record.write(line)
            bar.advance(task, b"Downloaded from" in line)
    return maven.returncode


def _trust_options(store: Path) -> list[str]:
    """Make Java trust what Python does; its own list lacks an organisation's private CA."""
    with warnings.catch_warnings(action="ignore"):  # Some old roots have odd serial numbers.
        roots = [
            pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), str(number).encode())
            for number, der in enumerate(ssl.create_default_context().get_ca_certs(True))
        ]
    if not roots:
        return []
    encryption = BestAvailableEncryption(STORE_PASSWORD.encode())
    store.write_bytes(pkcs12.serialize_java_truststore(roots, encryption))
    return [
        f"-Djavax.net.ssl.trustStore={store}",
        f"-Djavax.net.ssl.trustStorePassword={STORE_PASSWORD}",
    ]
