"""The steps of loading: from bytes to YAML values, and from those to the model."""
