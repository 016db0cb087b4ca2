"""What a model's base URL implies."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def endpoint(base_url: str, path: str) -> str:
    """The path under a base URL. A query, such as Azure's `api-version`, stays at the end."""
    base, mark, query = base_url.partition("?")
    return f"{base.rstrip('/')}/{path}{mark}{query}"


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        if host == "localhost" or host.endswith(".localhost"):
            return True
        address = ip_address(host)
    except ValueError:
        return False
    # Servers print 0.0.0.0 as their address, and people copy it.
    return address.is_loopback or address.is_unspecified
