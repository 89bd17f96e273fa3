"""The run folder: its files, its identity, and starting one."""
