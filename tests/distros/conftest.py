"""These tests use the system tests' fixtures, and their detection of crashes."""

from system.conftest import *  # noqa: F401, F403
