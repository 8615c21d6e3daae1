"""The operators' console: an HTTP API, and the pages that use it."""
