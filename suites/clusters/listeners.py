"""`listeners.py MODEL_DIR NAME` starts servers on a host with two more interfaces, and reports where each answers."""

import json
import os
import socket
import subprocess
import sys
import threading
from unittest import mock

import tensorflow as tf
from programs import both_examples, line_model, report

ADDRESSES = {"loopback": "127.0.0.1", "a": "192.0.2.1", "b": "198.51.100.1"}
NAMES = {"own-name": "127.0.1.1", "node": "192.0.2.1", "not-yet-known": None}
PORTS = iter(range(3000, 4000))


def add_interfaces():
    commands = ["link add name a type veth peer name b", "link set dev a up", "link set dev b up"]
    commands += [f"address add {ADDRESSES[name]}/24 dev {name}" for name in "ab"]
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def look_up(host, *arguments, real=socket.getaddrinfo, **options):
    if NAMES.get(host, host) is None:
        raise socket.gaierror
    return real(NAMES.get(host, host), *arguments, **options)


def answering(port):
    """The interfaces at whose addresses something takes a connection."""

    def answers(address):
        with socket.socket() as client:
            return client.connect_ex((address, port)) == 0

    return [name for name, address in ADDRESSES.items() if answers(address)]


def serve(model_dir, host, chief_host, port, before_start=lambda: None):
    """Run a parameter server in a thread, and return once it has started."""
    cluster = {"ps": [f"{host}:{port}"], "chief": [f"{chief_host}:2222"]}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "ps", "index": 0}})
    model = line_model(tf.estimator.RunConfig(model_dir))
    specs = tf.estimator.TrainSpec(both_examples), tf.estimator.EvalSpec(both_examples)
    has_started, errors = threading.Event(), []

    def play():
        try:
            tf.estimator.train_and_evaluate(model, *specs)
        except Exception as error:
            errors.append(error)
            has_started.set()

    def create(server, *arguments, real=tf.distribute.Server.__init__, **options):
        real(server, *arguments, **options)
        before_start()

    def start(server, real=tf.distribute.Server.start):
        real(server)
        has_started.set()

    with mock.patch.multiple(tf.distribute.Server, __init__=create, start=start):
        threading.Thread(target=play, daemon=True).start()
        has_started.wait()
    if errors:
        raise errors[0]


def by_address(model_dir, *pairs):
    for pair in pairs:
        port = next(PORTS)
        with mock.patch("socket.getaddrinfo", look_up):
            serve(model_dir, *pair.split(), port)
        report(**{pair: answering(port)})


def too_early(model_dir):
    """A client connects by another interface as soon as TensorFlow listens."""
    port, client = next(PORTS), socket.socket()
    serve(model_dir, "127.0.0.1", "127.0.0.1", port, lambda: client.connect((ADDRESSES["a"], port)))
    client.settimeout(20)
    try:
        while client.recv(1024):
            pass
    except ConnectionResetError:
        pass
    report(is_cut_off=True)


def with_no_way_to_confine(model_dir):
    with mock.patch("socket.socket.setsockopt", side_effect=PermissionError(1, "Operation not permitted")):
        try:
            serve(model_dir, "localhost", "127.0.0.1", 3000)
        except OSError as error:
            report(refusal=str(error), refused=answering(3000))
        serve(model_dir, "192.0.2.1", "192.0.2.2", 3001)
    report(with_other_hosts=answering(3001))


def worker_in_step(model_dir, mode):
    if mode == "graph":
        tf.compat.v1.disable_eager_execution()
    config = tf.estimator.RunConfig(model_dir, train_distribute=tf.distribute.MultiWorkerMirroredStrategy())
    line_model(config).train(both_examples, steps=1)
    report(answering=answering(2222))


if __name__ == "__main__":
    add_interfaces()
    globals()[sys.argv[2]](sys.argv[1], *sys.argv[3:])
    os._exit(0)  # A server's threads never end.
