"""pytest's `--swiftlet` option."""

import pytest

from . import activate


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--swiftlet", action="store_true", help="use Swiftlet as the only Vulkan driver")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any `conftest.py`, since one may ask for an adapter as it is imported."""
    if early_config.known_args_namespace.swiftlet:
        activate()
