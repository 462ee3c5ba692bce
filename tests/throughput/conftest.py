import os

import pytest


@pytest.fixture(scope="session")
def browser():
    """Firefox, with nothing to download or report, and no way to the network."""
    checks = os.environ.get("TEMPE_DEV_CHECKS")
    if not checks:
        pytest.skip("./dev test provides Firefox")
    from selenium import webdriver

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        patch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
        options = webdriver.FirefoxOptions()
        options.binary_location = f"{checks}/bin/FirefoxApp/firefox"
        for argument in ("-headless", "--width=1200", "--height=1400"):
            options.add_argument(argument)
        options.set_preference("network.dns.disabled", True)
        environment = os.environ | {"LD_LIBRARY_PATH": f"{checks}/lib"}
        service = webdriver.FirefoxService(f"{checks}/bin/geckodriver", env=environment)
        with webdriver.Firefox(options, service) as driver:
            yield driver
