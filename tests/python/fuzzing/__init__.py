"""Differential fuzzing: random programs run on a device and in NumPy. ../fuzz.py is the command."""
