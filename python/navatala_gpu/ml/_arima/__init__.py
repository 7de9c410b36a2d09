"""Seasonal ARIMA models of many series at once."""
