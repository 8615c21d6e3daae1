"""From cameras to patches."""
