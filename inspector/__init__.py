"""From patches to located defects."""
