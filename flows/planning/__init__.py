"""From data and settings to steps, and to what they will cost. No step is computed here."""
