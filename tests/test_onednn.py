import pytest
import torch

from shred_learn.policy import onednn
from shred_learn.policy.card import policy_path
from shred_learn.policy.checkpoint import load_policy

pytestmark = pytest.mark.skipif(not onednn.PAYS, reason="this processor does without oneDNN")


def stepped(network, observation, state):
    state = state.clone()
    with torch.no_grad():
        logits, _ = network.heads[0].step(network.encode(observation), state)
    return logits.T, state


def test_it_acts_as_torchs_own_layers_do_and_a_row_does_not_depend_on_the_others(monkeypatch):
    network, generator = load_policy(policy_path(None))[0], torch.Generator().manual_seed(0)
    observation = torch.randn(301, network.layout.width, generator=generator)
    state = torch.randn(network.blank_lstm_state(301).shape, generator=generator)
    logits, after = stepped(network, observation, state)
    for count in (1, 3, 65):
        assert torch.equal(stepped(network, observation[:count], state[:, :count])[1], after[:, :count])
    monkeypatch.setattr(onednn, "PAYS", False)
    torch.testing.assert_close((logits, after), stepped(network, observation, state), atol=1e-3, rtol=1e-4)
