"""Headless Chromium, for the tests and benchmarks of the web pages."""
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import wait_until


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.accept_insecure_certs = True
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                     "--disable-background-networking", "--disable-component-update",
                     "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
                     "--window-size=1280,1000", *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(flag)
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)

    def one(self, selector):
        """The element, once it is there."""
        return wait_until(lambda: self.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def texts(self, selector):
        """Read in one step, so that a page that redraws cannot get in between."""
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def errors(self):
        """Exceptions, refused resources and failed requests since the last call."""
        return [entry["message"] for entry in self.get_log("browser")
                if "favicon" not in entry["message"]]

    def use_scheme(self, scheme):
        self.execute_cdp_cmd("Emulation.setEmulatedMedia",
                             {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
