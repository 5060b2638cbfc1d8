"""Writes that span topics."""
