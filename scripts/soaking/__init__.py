"""A fleet on loopback, under mixed traffic and faults, whose every answer is checked."""
