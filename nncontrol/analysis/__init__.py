"""Tracking metrics, stability and requirements: functions of a finished run."""
