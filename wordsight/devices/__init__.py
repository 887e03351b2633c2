"""Where arithmetic runs: the choice of device, sharing a CPU's cores, and a GPU's graphs."""

from wordsight.devices.policy import Device, choose_device, usable_cores

__all__ = ["Device", "choose_device", "usable_cores"]
