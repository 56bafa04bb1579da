"""Drives the engine through random plans and faults on a virtual clock."""
