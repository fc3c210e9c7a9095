"""From a plan to statements: `lower` for both back ends, then `flatten`, `cleanup`, `verify` for C."""
