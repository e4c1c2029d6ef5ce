"""One node for each class of device."""
