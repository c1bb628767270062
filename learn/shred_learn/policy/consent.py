"""Which of the user's networks a policy file may use.

A file only names its network. Code is imported by a name that the user gave, never by one that a file holds.
"""

import os
import re

from torch import nn

from shred_learn.policy.card import same_class
from shred_learn.user_code import imported
from shred_sim.errors import InputError

VARIABLE = "SHRED_STUDIO_NETWORKS"
Network = type[nn.Module]

_allowed: dict[str, Network] = {}


def allow_network(network: Network | str) -> str:
    """Let policies that were trained with this class, or `module:Class`, be opened in this process. Gives its name."""
    found = imported(network, "network") if isinstance(network, str) else network
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"a network is a subclass of torch.nn.Module (the class, not an instance), not {found!r:.60}")
    name = f"{found.__module__}:{found.__name__}"
    _allowed.pop(name, None)  # so that the latest comes last
    _allowed[name] = found
    return name


def allowed_network(name: str) -> Network:
    """The one of that name, or else the latest with that class name, which may have moved to another module."""
    listed = re.findall(r"[^,;\s]+", os.environ.get(VARIABLE, ""))
    if name not in _allowed:
        for entry in (entry for entry in listed if same_class(entry, name)):
            allow_network(entry)
    for known in (name, *reversed(_allowed)):
        if known in _allowed and same_class(known, name):
            return _allowed[known]
    in_script = name.startswith("__main__:")
    usable = name.replace("__main__:", "MODULE:")
    raise InputError(
        f"needs the network {name}, and opening a policy imports no code by itself. If you trust that code, "
        + "put its class in a module and " * in_script
        + f"set the environment variable {VARIABLE}={usable}, or in Python call shred.allow_network with it"
    )
