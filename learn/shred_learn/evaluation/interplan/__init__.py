"""interPlan-style cases and their score, on our own maps. Not comparable with the interPlan leaderboard."""
