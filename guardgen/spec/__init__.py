"""The spec: its immutable model, and the way in from YAML and back out."""
