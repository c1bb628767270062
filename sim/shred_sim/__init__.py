"""What a traffic world is and how it moves."""

import os

# Read when torch is imported. Its idle threads would spin on the simulator's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
