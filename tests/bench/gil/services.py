"""Three Python services. Twice a second each makes one long call into C, and writes down how long that took."""
import json
import os
import time

SMALL = {"id": 1, "items": [{"key": i, "value": "x" * 8} for i in range(20)]}
LARGE = [{"key": i, "value": i / 3} for i in range(60_000)]
log = os.open("stalls.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
due = [time.monotonic() + 0.5]


def export():
    start, used = time.monotonic_ns(), time.thread_time_ns()  # wall time would count the wait that follows the call
    json.dumps(LARGE)
    os.write(log, b"%d %d\n" % (start, time.thread_time_ns() - used))


def answer():
    if time.monotonic() > due[0]:
        due[0] = time.monotonic() + 0.5
        export()
    return json.dumps(SMALL)


def flask_app():
    import flask
    app = flask.Flask(__name__)
    app.get("/")(answer)
    return app


async def asgi_app(scope, receive, send):
    """As frameworks do with a plain function, it runs the handler in a pool of threads."""
    import asyncio
    body = (await asyncio.to_thread(answer)).encode()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send({"type": "http.response.body", "body": body})


def serve_pandas(port):
    import http.server
    import pandas
    frame = pandas.DataFrame({"key": [f"k{i % 50}" for i in range(20_000)], "value": range(20_000)})

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def do_GET(self):
            frame.groupby("key")["value"].mean()
            body = answer().encode()
            self.send_response_only(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
