"""What removing an arc does (Renooij)."""
