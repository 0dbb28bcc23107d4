"""A SeaweedFS server on loopback, with static credentials and no telemetry."""

import json
import socket
import subprocess
import time

from pyarrow import fs

KEY, SECRET, BUCKET = "test-key", "test-secret", "bucket"
START_SECONDS = 180


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Server:
    def __init__(self, weed, folder):
        parts = ["s3", "master", "volume", "filer"]
        names = [f"-{part}.port{kind}" for part in parts for kind in ["", ".grpc"]]
        ports = free_ports(len(names))
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.folder = folder
        self.command = [
            *[weed, "server", "-s3", "-dir=.", "-s3.config=s3.json", "-master.telemetry=false"],
            *["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"],
            *["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=32"],
            *["-volume.minFreeSpace=0", "-master.electionTimeout=1s"],
            *[f"{name}={port}" for name, port in zip(names, ports, strict=True)],
        ]
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "us-east-1",
            "NO_PROXY": "127.0.0.1",
        }

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=self.environment["AWS_ENDPOINT_URL"],
            allow_bucket_creation=True,
        )
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                self.files.create_dir(BUCKET)
                return self.write("ready", b"yes")
            except OSError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()[-3000:]) from None
                time.sleep(0.3)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def write(self, key, content):
        with self.files.open_output_stream(f"{BUCKET}/{key}", compression=None) as stream:
            stream.write(content)

    def names(self, folder):
        selector = fs.FileSelector(f"{BUCKET}/{folder}", allow_not_found=True)
        return sorted(info.base_name for info in self.files.get_file_info(selector))
