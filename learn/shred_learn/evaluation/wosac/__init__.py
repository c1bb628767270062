"""The Waymo Open Sim Agents Challenge's realism metric, in torch.

Comments marked Quirk reproduce official behaviour.
"""
