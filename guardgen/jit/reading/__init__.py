"""What a call reads, found by reading its code and by watching it run.

Both ways go through the same steps, which `bytecode` makes of a code object, and note the same
facts about live objects. The rules then turn the facts about each object into guards.
"""
