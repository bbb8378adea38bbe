"""The public River estimators, each the face of one model."""
