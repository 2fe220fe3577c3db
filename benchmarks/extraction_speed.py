"""Five cultures at depth 3 against a slow loopback server, beside the time that cannot be avoided.

The floor is the larger of calls x latency / concurrency and the time that embedding the actions
takes alone. The server runs in another process and invents its replies: sentences of real words,
a share of which reword an action that it has written before.
"""

import argparse
import json
import multiprocessing
import random
import re
import resource
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import folkways

CULTURES = ["China", "Egypt", "England", "Indonesia", "Japan"]
REWORDED = 0.15
WORDS = {
    "people": "aunt baker bride child cook cousin driver elder farmer father groom guest healer "
    "host midwife monk mother neighbour pupil singer tailor teacher uncle vendor widow",
    "verbs": "blesses boils borrows brings buries buys carries carves counts dries folds grinds "
    "hangs hides lights mends offers paints pours sells shares sorts washes weighs wraps",
    "kinds": "bitter blue borrowed bronze carved dried fresh golden heavy holy new old painted "
    "plain red round salted silk small smoked spare sweet tall white wooden woven",
    "things": "baskets beads bells bowls bread candles coins dates drums fans fish flags garlands "
    "herbs incense jars kettles kites lanterns letters masks mats noodles nuts plums ribbons "
    "rice rings ropes sandals scarves seeds shells spoons stamps stools tea toys trays wool",
    "places": "bakery barn bridge cemetery clinic courtyard ferry field fountain gate hall harbour "
    "kitchen market mill orchard porch river roof school shrine square station temple well",
}
WORDS = {part: words.split() for part, words in WORDS.items()}


def invent(body):
    prompt = body["messages"][-1]["content"]
    draw = random.Random(prompt)
    asked = body["response_format"]["json_schema"]["schema"]["properties"]
    heard = re.findall(r"^(?:Head|Tail): the (.*)", prompt, re.MULTILINE)

    def action():
        if heard and draw.random() < REWORDED:
            return f"the {draw.choice(heard)} as usual"
        return "the {} {} {} {} at the {}".format(*map(draw.choice, WORDS.values()))

    def steps(count):
        return [{"relation": "xNext", "action": action()} for _ in range(count)]

    if "same" in asked:
        pairs = re.findall(r'^\d+\. "(.*)" \| "(.*)"$', prompt, re.MULTILINE)
        return {"same": [a.startswith(b) or b.startswith(a) for a, b in pairs]}
    if "between" in asked:
        return {"between": steps(draw.choice([2, 3])), "tail_relation": "oNext", "next": steps(2)}
    relations = ["xNext", "oNext"] * 3 + ["xEffect", "oEffect"]
    return {"assertions": [{"head": action(), "relation": r, "tail": action()} for r in relations]}


def serve(latency, address, confirmations):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            due = time.monotonic() + latency
            reply = invent(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            with confirmations.get_lock():
                confirmations.value += "same" in reply
            choice = {"message": {"content": json.dumps(reply)}, "finish_reason": "stop"}
            usage = {"prompt_tokens": 500, "completion_tokens": 150}
            data = json.dumps({"choices": [choice], "usage": usage}).encode()
            time.sleep(max(due - time.monotonic(), 0))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    address.put(f"http://127.0.0.1:{server.server_port}/v1")
    server.serve_forever()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cultures", type=int, default=len(CULTURES))
    parser.add_argument("--depth", type=int, default=3)
    parser.add_argument("--latency", type=float, default=1.0)
    parser.add_argument("--concurrency", type=int, default=32)
    options = parser.parse_args()

    address, confirmations = multiprocessing.Queue(), multiprocessing.Value("i")
    arguments = options.latency, address, confirmations
    multiprocessing.Process(target=serve, args=arguments, daemon=True).start()
    url, limits = address.get(), folkways.Limits(concurrency=options.concurrency)

    with tempfile.TemporaryDirectory() as folder, folkways.Workspace(folder) as ws:
        ws.kb.embedder.embed(["download and load the model before the clock starts"])
        calls = assertions = 0
        actions = []
        start = time.perf_counter()
        for culture in CULTURES[: options.cultures]:
            run = ws.extract(
                culture, "openai:bench", base_url=url, limits=limits, depth=options.depth
            )
            calls += run.usage.calls
            assertions += len(run.graph.assertions)
            actions += {end for a in run.graph.assertions for end in (a.head, a.tail)}
        wall = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

        start = time.perf_counter()
        ws.kb.embedder.embed(actions)
        embedding = time.perf_counter() - start

    waiting = calls * options.latency / options.concurrency
    writing = calls - confirmations.value
    print(
        f"{assertions:,} assertions from {calls:,} calls: {1000 * calls / assertions:.0f} per 1,000"
    )
    print(f"confirming merges adds {confirmations.value / writing:.1%} to the calls")
    print(f"wall {wall:.0f} s; waiting alone {waiting:.0f} s; embedding alone {embedding:.0f} s")
    print(f"ratio {wall / max(waiting, embedding):.2f}")
    print(f"peak memory {peak:.2f} GB")


if __name__ == "__main__":
    main()
