"""Checks the address of a server that the user names, and opens an HTTP client for it."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from facthop.errors import InputError


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def checked_host(base_url: str, flag: str = "--base-url", example: str = "http://localhost:11434/v1") -> str:
    try:
        parts = urlsplit(base_url)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and base_url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid or not parts.hostname:
        raise InputError(f"{flag} must look like {example}.")
    if flag == "--base-url" and "api-version=" in parts.query:
        raise InputError(
            "--base-url takes no api-version. For Azure, give https://RESOURCE.openai.azure.com/openai/v1, "
            "and the deployment's name as --model."
        )
    if parts.username or parts.password or parts.query:
        remedy = "Put the key in FACTHOP_API_KEY." if flag == "--base-url" else "Give the bare address."
        raise InputError(f"{flag} must not hold a password or a query. {remedy}")
    return parts.hostname


def http_client(host: str, **options: Any) -> httpx2.Client:
    """A client that uses the environment's proxy only for another machine, so that local text stays here."""
    try:
        return httpx2.Client(trust_env=not is_local(host), **options)
    except ImportError as error:
        raise InputError(
            "A SOCKS proxy needs one more package. Run `pip install socksio`, or unset ALL_PROXY and HTTPS_PROXY."
        ) from error
    except (ValueError, httpx2.InvalidURL):  # its message would show the proxy's password
        raise InputError(
            "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. Give an http:// or socks5:// address."
        ) from None
