"""An S3 server on loopback."""

from contextlib import contextmanager

import httpx
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem


@contextmanager
def bucket():
    """Yield the settings that put the store in a new bucket."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        httpx.put(f"{url}/studies", trust_env=False).raise_for_status()
        yield {
            "FLOCKGRAPH_STORE": "s3://studies/one",
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
    finally:
        server.stop()
        S3FileSystem.clear_instance_cache()  # A kept client would call this server's port.
