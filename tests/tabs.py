"""One way to drive a tab with real keys and clicks, in Chromium through Playwright and in Firefox through Selenium."""

import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

WIDTHS = {"desktop": (1280, 720), "phone": (390, 780)}


class Tab:
    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not self.js(f"(() => {{ try {{ return Boolean({condition}); }} catch {{ return false; }} }})()"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.03)

    def settle(self):
        """Until all that was done is answered."""
        self.wait("!outbox.length && !/…$/.test(byId('saved').textContent)")

    def text(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map((each) => each.value || each.textContent)")

    def sees(self, selector):
        """Whether it is on the screen, with nothing over it."""
        return self.js(f"""(() => {{ const it = document.querySelector({selector!r}), box = it.getClientRects()[0];
            return it.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)); }})()""")

    def watch(self, id, row=None):
        """Goes to a take, and pauses it at a row."""
        self.wait("current")
        self.js(f"show(takes.find((each) => each.id === {id!r}))")
        self.wait("media && video.readyState >= 2")
        self.js(f"goToRow({row or 0})")
        self.wait(f"rowNow() === {row or 0}")


class ChromiumTab(Tab):
    def __init__(self, context, address):
        self._page = context.new_page()
        self._page.goto(address)

    def js(self, expression):
        return self._page.evaluate(expression)

    def type(self, text):
        self._page.keyboard.type(text)

    def chord(self, modifier, key):
        self._page.keyboard.press(f"{modifier}+{key}")

    def click(self, selector, times=1):
        self._page.locator(selector).first.click(click_count=times)

    def reload(self):
        self._page.reload()

    def close(self):
        self._page.close()


class FirefoxTab(Tab):
    def __init__(self, driver, size, address):
        self._driver = driver
        driver.switch_to.new_window("tab")
        self._handle = driver.front = driver.current_window_handle
        driver.browsing_context.set_viewport(context=self._handle, viewport={"width": size[0], "height": size[1]})
        driver.get(address)

    @property
    def _front(self):
        if self._driver.front != self._handle:
            self._driver.switch_to.window(self._handle)
            self._driver.front = self._handle
        return self._driver

    def js(self, expression):
        return self._front.execute_script("return window.eval(arguments[0])", expression)

    def type(self, text):
        ActionChains(self._front).send_keys(text.replace("\n", Keys.ENTER)).perform()

    def chord(self, modifier, key):
        held = getattr(Keys, modifier.upper())
        ActionChains(self._front).key_down(held).send_keys(key).key_up(held).perform()

    def click(self, selector, times=1):
        target = self._front.find_element("css selector", selector)
        self._driver.execute_script("arguments[0].scrollIntoView({ block: 'center' })", target)
        actions = ActionChains(self._driver, 0)
        (actions.click if times == 1 else actions.double_click)(target).perform()

    def reload(self):
        self._front.refresh()

    def close(self):
        self._front.close()
        self._driver.switch_to.window(self._driver.window_handles[0])
        self._driver.front = None


@pytest.fixture(scope="module")
def firefox():
    program, driver = map(shutil.which, ("firefox", "geckodriver"))
    if not (program and driver):
        pytest.skip("firefox and geckodriver are not both on the path")
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.enable_bidi = True
    # Whatever Firefox would send home goes to a closed port on loopback.
    options.proxy = webdriver.Proxy({"httpProxy": "127.0.0.1:9", "sslProxy": "127.0.0.1:9"})
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@pytest.fixture(params=[f"{name} {width}" for name in ("chromium", "firefox") for width in WIDTHS])
def open_tab(request):
    """Opens an address in a new tab."""
    name, width = request.param.split()
    size = WIDTHS[width]
    tabs = []
    if name == "chromium":
        context = request.getfixturevalue("browser").new_context(viewport={"width": size[0], "height": size[1]})
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield lambda address: ChromiumTab(context, address)
        context.close()
        assert not errors, errors
    else:
        driver = request.getfixturevalue("firefox")
        yield lambda address: tabs.append(FirefoxTab(driver, size, address)) or tabs[-1]
        for tab in tabs:
            tab.close()
