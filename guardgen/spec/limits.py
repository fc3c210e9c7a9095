"""How large a spec may be. Each limit is far above real use."""

from typing import Final

FILE_SIZE: Final = 16 * 2**20
"""Bytes in a file, or characters in a string."""

VALUES: Final = 1_000_000
"""YAML values once aliases are expanded. Long text counts for several."""

CHARACTERS_PER_VALUE: Final = 32

YAML_DEPTH: Final = 400
"""Lists and mappings inside one another, once aliases are expanded."""

KEY_LENGTH: Final = 1024
"""YAML's own limit on a key that no `?` announces, quotes included."""

ENTRY_DEPTH: Final = 64
CHECK_DEPTH: Final = 64

EXPRESSION_DEPTH: Final = 100
"""Operations inside one another in an expression, or containers in data."""

EXPRESSION_LENGTH: Final = 100_000

INT_DIGITS: Final = 4000
"""Python itself stops converting between ints and text soon after this."""

PROBLEMS: Final = 1000
"""Problems reported before the loader gives up."""

GUESSES: Final = 20
"""Problems after which an unknown name is no longer compared with every known one."""
