"""Estimate what given events did, by interrupted time series and synthetic controls."""
