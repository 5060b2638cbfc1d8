"""Grants, rates, metering and statements."""
