"""The virtual press and its GenTL producer."""
