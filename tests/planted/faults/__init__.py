"""The planted faults: a module for each family of rules, with a list FAULTS."""
