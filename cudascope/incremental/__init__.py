"""Queries that record their own reads, so that a rescan redoes only what an edit can change."""
