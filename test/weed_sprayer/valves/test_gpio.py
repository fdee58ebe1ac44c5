import sys
from unittest.mock import MagicMock, patch

import pytest
from gpiozero import Device
from gpiozero.pins.local import LocalPiFactory
from gpiozero.pins.mock import MockFactory
from waiting import eventually

from weed_core.errors import WeedError
from weed_sprayer.valves.driver import create_driver
from weed_sprayer.valves.settings import ValveSettings


@pytest.fixture
def pins(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    yield Device.pin_factory
    Device.pin_factory.reset()


def gpio(**settings):
    return create_driver(ValveSettings(**{"driver": "gpio", "active_low": False} | settings))


@pytest.mark.parametrize("active_low", [False, True])
def test_pins_are_inactive_at_start_and_at_exit(pins, active_low):
    driver = gpio(outputs=[17, 27], active_low=active_low)

    def energised():
        return [pins.pin(number).state != active_low for number in (17, 27)]

    driver.connect()
    assert energised() == [False, False]
    driver.write(frozenset({1}))
    assert energised() == [False, True]
    driver.write(frozenset({0}))
    assert energised() == [True, False]
    driver.disconnect()
    assert energised() == [False, False]


def test_writing_toggles_the_heartbeat(pins):
    driver = gpio(outputs=[17], heartbeat_pin=22)
    driver.connect()
    eventually(lambda: driver.write(frozenset()) or len(pins.pin(22).states) > 4)
    driver.disconnect()
    assert "GPIO 22" in driver.watchdog
    assert not pins.pin(22).state


def test_pins_are_released_after_a_failed_start(pins):
    broken = gpio(outputs=[17, 999])
    with pytest.raises(Exception, match="999"):
        broken.connect()
    broken.disconnect()
    driver = gpio(outputs=[17])
    driver.connect()
    assert driver.write(frozenset({0})) == {0}
    driver.disconnect()


@pytest.mark.parametrize("wiring", [{"outputs": [5, 17]}, {"outputs": [5], "heartbeat_pin": 22}])
def test_a_second_driver_touches_no_pin_while_the_first_has_one_of_them(pins, wiring):
    first, second = gpio(outputs=[17], heartbeat_pin=22), gpio(**wiring)
    first.connect()
    with pytest.raises(WeedError, match=r"another valves node .* GPIO (17|22)"):
        second.connect()
    assert pins.pin(5).function == "input"
    second.disconnect()
    first.disconnect()
    second.connect()
    second.disconnect()


def test_a_pin_that_the_kernel_has_given_to_another_program_is_named_and_ours_are_released(monkeypatch):
    def claim_input(handle, pin, flags=0):
        if pin == 27:
            raise RuntimeError("GPIO busy")

    lgpio = MagicMock(gpio_claim_input=claim_input, **{"gpio_get_mode.return_value": 2})
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda _: 0xC03111)  # a Pi 4
    driver = gpio(outputs=[17, 27], active_low=True)
    with patch.dict(sys.modules, lgpio=lgpio), pytest.raises(WeedError, match="cannot take GPIO 27: GPIO busy"):
        driver.connect()
    driver.disconnect()
    assert {call.args[1:] for call in lgpio.gpio_write.call_args_list} == {(17, True)}
    lgpio.gpiochip_close.assert_called_once()


def test_no_other_pin_library_stands_in_for_lgpio_and_its_failure_is_quoted(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "native")
    monkeypatch.setitem(sys.modules, "lgpio", None)
    driver = gpio(outputs=[17])
    with pytest.raises(WeedError, match=r"pin library lgpio \(ModuleNotFoundError: import of lgpio"):
        driver.connect()
    driver.disconnect()
    assert Device.pin_factory is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"nozzle_count": 4}, "needs outputs"),
        ({"outputs": [17], "active_low": None}, "needs active_low"),
        ({"outputs": [17], "heartbeat_pin": 17}, "both"),
        ({"outputs": [17], "watchdog": "wago"}, "heartbeat_pin"),
    ],
)
def test_doubtful_wiring_is_refused(settings, cause):
    with pytest.raises(WeedError, match=cause):
        gpio(**settings)
