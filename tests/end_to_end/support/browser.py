"""Headless Chromium, which reaches nothing but loopback."""

import shutil
from pathlib import Path

import pytest
from selenium import webdriver

from publishing import PATIENCE

CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",  # Containers have none.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def open_chromium():
    """Use it in a `with`. Without Chromium, the test is skipped."""
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not binary or not driver or Path(binary).is_relative_to("/snap"):
        pytest.skip("needs Debian's chromium and chromium-driver; Ubuntu has them only as a snap")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.timeouts = {"script": PATIENCE * 1000}
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
