"""A small S3 on loopback, which can be told to fail as Amazon's does."""

import contextlib
import re
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

MODIFIED = "Wed, 01 Jan 2025 00:00:00 GMT"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        headers = {"Content_Length": len(body), "Last_Modified": MODIFIED, "ETag": '"0"'} | headers
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def answer(self):
        address = urlsplit(self.path)
        key = unquote(address.path).removeprefix("/bucket").removeprefix("/")
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        action = self.command
        if "list-type" in query:
            action = "LIST"
        elif "delete" in query:
            action = "DELETE"
        elif "partNumber" in query:
            action = f"PART {query['partNumber']}"
        self.server.requests.append(action)
        time.sleep(self.server.delays.pop(action, 0))
        if not address.path.startswith("/bucket"):
            return self.reply(404, b"<Error><Code>NoSuchBucket</Code></Error>")
        if statuses := self.server.failures.get(action):
            status, _, code = str(statuses.pop()).partition(" ")
            error = f"<Error><Code>{code or 'Refused'}</Code></Error>"
            return self.reply(int(status), error.encode())
        getattr(self, f"answer_{action.split()[0].lower()}")(key, query, body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def answer_list(self, _key, query, _body):
        listed = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(content)}</Size>"
            f'<ETag>"{zlib.crc32(content)}"</ETag>'
            "<LastModified>2025-01-01T00:00:00Z</LastModified></Contents>"
            for key, content in sorted(self.server.objects.items())
            if key.startswith(query.get("prefix", ""))
        )
        self.reply(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())

    def answer_get(self, key, _query, _body):
        if (content := self.server.objects.get(key)) is None:
            return self.reply(404)
        tag = f'"{zlib.crc32(content)}"'
        if "Range" not in self.headers:
            return self.reply(200, content, ETag=tag)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        sent = content[first : last + 1]
        span = f"bytes {first}-{first + len(sent) - 1}/{len(content)}"
        self.reply(206, sent, Content_Range=span, ETag=tag)

    answer_head = answer_get

    def answer_put(self, key, _query, body):
        if "If-None-Match" in self.headers and key in self.server.objects:
            return self.reply(412)
        self.server.objects[key] = body
        self.reply(200)

    def answer_part(self, _key, query, body):
        self.server.parts[int(query["partNumber"])] = body
        self.reply(200)

    def answer_post(self, key, query, _body):
        if "uploadId" in query:
            self.server.objects[key] = b"".join(
                part for _, part in sorted(self.server.parts.items())
            )
        self.reply(200, b"<Result><UploadId>1</UploadId><ETag>1</ETag></Result>")

    def answer_delete(self, _key, _query, body):
        deleted = ""
        for key in re.findall("<Key>(.*?)</Key>", body.decode()):
            if not self.server.may_delete:
                reason = "<Code>AccessDenied</Code><Message>Access Denied</Message>"
                deleted += f"<Error><Key>{key}</Key>{reason}</Error>"
                continue
            self.server.objects.pop(key, None)
            deleted += f"<Deleted><Key>{key}</Key></Deleted>"
        self.reply(200, f"<DeleteResult>{deleted}</DeleteResult>".encode())


@contextlib.contextmanager
def mock_store():
    """An action's next requests get its `failures`, the first one after its `delays` seconds."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects = {}
        server.parts = {}
        server.failures = {}
        server.delays = {}
        server.may_delete = True
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
