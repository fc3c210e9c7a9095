"""From a plan to statements. C goes on through `flatten`, `cleanup` and `verify`."""
