"""Runs a Ray cluster of two workers on loopback, and prints its address. It stops when its input ends."""

import sys
from unittest.mock import patch

import ray

# Ray's API server asks cloud metadata addresses where it runs, even with usage statistics off. Tasks do not need it.
with patch("ray._private.node.Node.start_api_server"):
    context = ray.init("local", num_cpus=2, num_gpus=0, object_store_memory=100_000_000, _node_ip_address="127.0.0.1")
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
