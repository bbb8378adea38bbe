"""Summaries, reports and tables that show a state to people and to other tools."""
