"""The addresses under which other devices reach this machine. Finding them sends nothing."""

import re
from ipaddress import ip_address

import ifaddr

# Containers, virtual machines and tunnels have networks that a phone on the Wi-Fi is not in.
_VIRTUAL = re.compile(
    r"^(br-|bridge|cni|docker|lxc|lxd|podman|tailscale|tap|u?tun|vbox|veth|virbr|vmnet|wg|zt)"
    r"|virtual|vpn",
    re.IGNORECASE,
)


def own_addresses(version: int) -> list[str]:
    """This machine's IPv4 or IPv6 addresses, those of a real local network first."""
    found = []
    for adapter in ifaddr.get_adapters():
        for entry in adapter.ips:
            address = ip_address(entry.ip if isinstance(entry.ip, str) else entry.ip[0])
            if address.version == version and not (address.is_loopback or address.is_link_local):
                virtual = bool(_VIRTUAL.search(adapter.nice_name))
                found.append(((virtual, not address.is_private), str(address)))
    return list(dict.fromkeys(address for _, address in sorted(found, key=lambda pair: pair[0])))
