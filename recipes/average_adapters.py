"""Averages two stages of one adapter: python recipes/average_adapters.py FIRST SECOND SHARE OUTPUT

SHARE is the second's weight. The mean keeps much of what that stage learnt, and much of what it forgot.
"""

import sys

from safetensors import safe_open
from safetensors.numpy import load_file, save_file


def main(first: str, second: str, share: str, output: str) -> None:
    one, other = load_file(first), load_file(second)
    mean = {name: (1 - float(share)) * one[name] + float(share) * other[name] for name in one}
    save_file(mean, output, metadata=safe_open(first, "np").metadata())


if __name__ == "__main__":
    main(*sys.argv[1:])
