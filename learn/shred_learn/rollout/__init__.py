"""Playing scenarios in closed loop: fan-outs, seed searches, and episodes that a user's code drives."""
