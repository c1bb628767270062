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
    MODEL = "model"  # a user's traffic model, in the policy's place


AUTHORED_CONTROLLERS = {controller.value: controller for controller in Controller if controller != Controller.MODEL}
