"""What palace puts into other programs: agents' wiring, and timers."""
