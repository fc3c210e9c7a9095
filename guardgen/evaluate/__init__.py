"""The plain top-to-bottom meaning of a spec: what `explain` reports and every back end matches."""
