"""What may move an agent."""

from enum import StrEnum


class Controller(StrEnum):
    POLICY = "policy"
    LOG = "log"
    IDM = "idm"
    STILL = "still"
    EXTERNAL = "external"
    CONSTANT_VELOCITY = "constant-velocity"
    SCRIPT = "script"
