"""Measuring where each camera looks, and how it sees paper and ink."""
