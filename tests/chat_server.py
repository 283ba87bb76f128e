"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
import time
from contextlib import contextmanager

from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


def completion(text):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return Response(
        json.dumps({"id": "0", "object": "chat.completion", "choices": [choice]}), mimetype="application/json"
    )


class ChatServer:
    """It answers by `answers`, after it has gone through its `troubles`."""

    def __init__(self):
        self.requests = []
        self.troubles = []
        self.answers = {
            "What object": "A wooden block.",
            "one short command": "<think>It moves. So:</think>\nPut the wooden block down.",
            "three other ways": 'Sure, here they are:\n1. Set the block down\n2. "Place the block."\n3. Drop the cup',
            "Has it been done": "Yes.",
        }

    def answer(self, request):
        assert request.path == "/v1/chat/completions"
        self.requests.append((request.headers["Authorization"], request.json))
        trouble = self.troubles.pop(0) if self.troubles else None
        if isinstance(trouble, int):
            return Response(
                '{"error": {"message": "Not now"}}', trouble, {"Retry-After-Ms": "10"}, mimetype="application/json"
            )
        if isinstance(trouble, str):
            return Response(trouble, mimetype="application/json")
        time.sleep(trouble or 0)
        question = request.json["messages"][0]["content"][-1]["text"]
        return completion(next(answer for words, answer in self.answers.items() if words in question))


@contextmanager
def serving():
    chat = ChatServer()
    server = make_server("127.0.0.1", 0, Request.application(chat.answer), threaded=True)
    chat.address = f"http://127.0.0.1:{server.port}/v1"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield chat
    server.shutdown()
