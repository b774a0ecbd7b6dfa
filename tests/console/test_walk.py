"""The main walk, in Chromium and in Firefox: from an upload to an answer, an optimum and an event.

Playwright cannot drive a stock Firefox, so each browser gives the walk the same few moves.
"""

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.console.driving import PATIENCE_MS, WIDE, number
from tests.support import bakery
from tests.support.programs import program

MARKUP = "<img src=x onerror=alert(1)><b>fair</b>"
SETTLED = "/html[not(.//*[@aria-busy='true' or @class='spinner'] | .//progress)]"


class Chromium:
    def __init__(self, page):
        self.page, self.reload, self.back = page, page.reload, page.go_back

    def _at(self, path):
        return self.page.locator(f"xpath={path}").first

    def click(self, path):
        self._at(path).click()

    def type(self, path, text):
        self._at(path).fill(text)

    def choose(self, path, option):
        self._at(path).select_option(label=option)

    def upload(self, file):
        self._at("//input[@type='file']").set_input_files(file)

    def text(self, path):
        return self._at(path).inner_text()


class Firefox:
    def __init__(self, driver):
        self.driver, self.reload, self.back = driver, driver.refresh, driver.back

    def _on(self, path, act):
        """Acts as soon as the element is there and ready, as Playwright does."""
        wait = WebDriverWait(self.driver, PATIENCE_MS / 1000, 0.05, [WebDriverException])
        return wait.until(lambda page: [act(page.find_element(By.XPATH, path))], path)[0]

    def click(self, path):
        self._on(f"({path})[not(@disabled)]", lambda element: element.click())

    def type(self, path, text):
        def fill(element):
            if element.get_attribute("type") != "date":
                element.send_keys(Keys.CONTROL, "a")
            element.send_keys(text)

        self._on(path, fill)

    def choose(self, path, option):
        self._on(path, lambda element: Select(element).select_by_visible_text(option))

    def upload(self, file):
        self._on("//input[@type='file']", lambda element: element.send_keys(str(file)))

    def text(self, path):
        return self._on(path, lambda element: element.text)


@pytest.fixture
def chromium(open_console):
    return Chromium(open_console().page)


@pytest.fixture
def firefox(site):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("intl.accept_languages", "en-GB")
    options.ignore_local_proxy_environment_variables()
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(**WIDE)
        driver.get(site)
        yield Firefox(driver)


def control(text, within=""):
    return f"{within}//*[self::button or self::a][normalize-space()='{text}']"


def field(label):
    return f"(//*[@aria-label='{label}'] | //label[span='{label}']/*[2])"


def figure(person, label):
    return number(person.text(f"{SETTLED}//dt[.='{label}']/following-sibling::dd"))


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_from_an_upload_to_an_answer_an_optimum_and_an_event(name, request, operator, tmp_path):
    person = request.getfixturevalue(name)
    person.type(field("API key"), operator.new_tenant().key)
    person.click(control("Sign in"))

    (file := tmp_path / "bakery.csv").write_bytes(bakery.csv(bakery.frame()))
    person.upload(file)
    person.choose(field("Role of price"), "I control it")
    person.choose(field("Role of sales"), "A result I care about")
    person.choose(field("How sales adds up"), "Average")
    person.click(control("Fit the model"))
    person.click(control("Ask a question"))

    person.type(field("Your question"), "What if price were 1 higher?")
    person.click(control("Ask", within="//form"))
    assert figure(person, "Difference") == pytest.approx(bakery.PRICE, abs=0.5)
    person.type(field("Exact amount for price"), "-2.5")
    person.reload()
    assert figure(person, "Difference") == pytest.approx(-2.5 * bakery.PRICE, abs=2)
    person.back()
    person.text("//*[@class='chip'][contains(., 'price +1')]")
    assert figure(person, "Difference") == pytest.approx(bakery.PRICE, abs=0.5)

    for text in ("Decide", "Goal seek", "Find the best settings"):
        person.click(control(text))
    assert figure(person, "price") == pytest.approx(bakery.frame()["price"].min(), abs=0.05)

    person.click(control("Memory"))
    person.click(control("Declare an event"))
    person.type(field("Name"), MARKUP)
    person.type(field("From"), bakery.week(bakery.RISE_WEEK))
    person.choose(field("How it played out"), "It changed things for good")
    person.click(control("Save"))
    event = f"//li[.//h3='{MARKUP}'][contains(., 'sales +')]"
    person.click(control("What if this had not happened?", within=event))
    assert figure(person, "Difference") == pytest.approx(-bakery.RISE, abs=3)

    def forecast():
        person.click(control("Ask", within="//nav"))
        person.click(control("Looking ahead"))
        return figure(person, "Forecast")

    remembered = forecast()
    person.click(control("Memory"))
    person.click(control("Mute", within=event))
    person.text(control("Unmute", within=event))
    assert forecast() != remembered

    person.click(control("Admin"))
    person.text(control("Declared an event"))
