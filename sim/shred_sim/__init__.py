"""What a traffic world is and how it moves."""
