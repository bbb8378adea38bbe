"""How records reach a model: checked, lined up, and given to it in runs."""
