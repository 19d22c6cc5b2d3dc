"""Usage: conversations.py NAME... Holds both ends of each of these kinds of connection.

Each has a listener of its own, and the file `addresses` maps the names to those. With the name
"fork", a child process shares all the sockets."""

import json
import os
import socket
import sys
import threading
import time

REQUEST, REPLY = b"GET /" + b"x" * 80 + b"\n", b"200 " + b"y" * 80 + b"\n"
kept = []


def start(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def ask(end, request=REQUEST):
    end.sendall(request)
    end.recv(1000)


def answer(end, delay=0):
    end.recv(1000)
    if delay:
        time.sleep(delay)
    end.sendall(REPLY)


def repeat(action, *args, pause=0, times=10**9):
    for _ in range(times):
        action(*args)
        if pause:
            time.sleep(pause)


def drain(end):
    while end.recv(1000):
        pass


def nothing(end):
    pass


def steps(*functions):
    return lambda end: [function(end) for function in functions]


def thrice(function):
    return lambda end: repeat(function, end, times=3)


def rest(end):
    time.sleep(0.1)


def send(end):
    end.sendall(REQUEST)


def flood(end):
    repeat(end.sendall, bytes(1 << 16))


def subscribe_and_pong(end):
    ask(end, b"SUB news\r\n")
    end.recv(1000)
    end.sendall(b"PONG\r\n")


# What the client does, and what the server does; None if it does not accept.
CONVERSATIONS = {
    "unaccepted": (ask, None),
    "unread": (ask, nothing),
    "abandoned": (steps(send, socket.socket.close), nothing),
    "first-request": (ask, drain),
    "later-request": (steps(thrice(ask), rest, ask), steps(thrice(answer), drain)),
    "next-request": (steps(thrice(ask), ask), steps(thrice(answer), drain)),
    "slow": (lambda end: repeat(ask, end), lambda end: repeat(answer, end, 0.1)),
    "full": (flood, nothing),
    "keep-alive": (thrice(ask), steps(thrice(lambda end: answer(end, 0.02)), drain)),
    "subscription": (steps(send, drain), steps(answer, lambda end: repeat(send, end, pause=0.3))),
    "log": (lambda end: repeat(send, end, pause=0.1), drain),
    "unused": (nothing, drain),
    "heartbeat": (steps(subscribe_and_pong, drain), steps(answer, rest, send, drain)),
}
FAMILIES = {"tcp": (socket.AF_INET, ("127.0.0.1", 0)), "tcp6": (socket.AF_INET6, ("::1", 0)),
            "unix": (socket.AF_UNIX, "")}


def begin(name):
    """A name may begin with a family, as in "unix:unread". Returns the address."""
    family, _, conversation = name.rpartition(":")
    domain, address = FAMILIES[family or "tcp"]
    listener, client = socket.socket(domain), socket.socket(domain)
    listener.bind(address)
    listener.listen()
    address = listener.getsockname()
    client.connect(address)
    kept.extend([listener, client])
    client_does, server_does = CONVERSATIONS[conversation]
    if server_does:
        kept.append(listener.accept()[0])
        start(server_does, kept[-1])
    start(client_does, client)
    if domain == socket.AF_UNIX:
        return "@" + address[1:].decode()
    return ("[%s]:%d" if domain == socket.AF_INET6 else "%s:%d") % address[:2]


with open("addresses", "w") as file:
    json.dump({name: begin(name) for name in sys.argv[1:] if name != "fork"}, file)
if "fork" in sys.argv:
    read_end, write_end = os.pipe()
    if not os.fork():
        os.close(write_end)
        os.read(read_end, 1)  # until the parent has gone
        os._exit(0)
print("ready", flush=True)
threading.Event().wait()
