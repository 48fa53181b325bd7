"""The cases that test_opcodes.py runs: one or more for each core and generic machine opcode."""
