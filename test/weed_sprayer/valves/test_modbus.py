import itertools
import os
import select
import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from modbus_device import TURCK_TIME, WAGO_RUNNING, WAGO_TIME, WAGO_TRIGGER, ModbusDevice
from pymodbus import FramerType
from waiting import eventually

from weed_core.errors import WeedError
from weed_sprayer.valves.driver import create_driver
from weed_sprayer.valves.executor import ValveExecutor
from weed_sprayer.valves.settings import ValveSettings

PATIENT = {"reply_timeout": 5.0, "watchdog_timeout": 2.0, "max_switch_delay": 1.0}


@contextmanager
def connected(settings):
    driver = create_driver(ValveSettings(**PATIENT | settings))
    try:
        driver.connect()
        yield driver
    finally:
        driver.disconnect()


def settle(driver, *nozzles):
    eventually(lambda: driver.write(frozenset(nozzles)) == frozenset(nozzles))


def hold(driver, *nozzles, until):
    eventually(lambda: (driver.write(frozenset(nozzles)), until())[1])


@contextmanager
def serial_line(port):
    """A serial device whose other end is the server, with a record of what was sent down it."""
    near, far = os.openpty()
    sent, done = [], threading.Event()

    def carry(server):
        while not done.is_set():
            for source in select.select([near, server], [], [], 0.05)[0]:
                if source is server:
                    os.write(near, server.recv(512))
                else:
                    sent.append(os.read(near, 512))
                    server.sendall(sent[-1])

    with socket.create_connection(("127.0.0.1", port)) as server:
        thread = threading.Thread(target=carry, args=(server,))
        thread.start()
        try:
            yield os.ttyname(far), sent
        finally:
            done.set()
            thread.join()
            os.close(near)
            os.close(far)


@pytest.mark.parametrize("kind", ["wago", "turck", "pulses"])
def test_connecting_closes_our_coils_and_no_other(kind):
    with ModbusDevice(kind, on={3, 4, 5, 9}) as device, connected(device.settings(outputs=[9, 3, 5])) as driver:
        assert device.on == {4}
        hold(driver, 0, 2, until=lambda: device.on == {4, 9, 5})
        hold(driver, 2, until=lambda: device.on == {4, 5})
        settle(driver)
        assert device.on == {4}


@pytest.mark.parametrize("kind", ["wago", "turck", "pulses"])
def test_the_device_closes_the_valves_when_writes_stop_and_can_be_used_again(kind):
    with ModbusDevice(kind) as device:
        for _ in range(2):
            device.edges.clear()
            with connected(device.settings(nozzle_count=4, first_coil=8, watchdog_timeout=0.5)) as driver:
                settle(driver, 1)
            eventually(lambda: not device.on)
            assert [edge[:2] for edge in device.edges] == [(9, True), (9, False)]


def test_timeouts_are_written_in_each_devices_unit_and_rounded_down():
    with ModbusDevice("wago") as device, connected(device.settings(nozzle_count=1, watchdog_timeout=1.99)):
        assert (device.registers[WAGO_TIME], device.registers[WAGO_RUNNING]) == (19, 1)
    with ModbusDevice("turck") as device, connected(device.settings(nozzle_count=1, watchdog_timeout=0.3)):
        assert device.registers[TURCK_TIME] == 300
    own = {"watchdog": "register", "watchdog_register": 0x1100, "watchdog_step": 0.01, "nozzle_count": 1}
    with ModbusDevice("turck") as device, connected(device.settings(**own)):
        assert device.registers == {0x1100: 200}


@pytest.mark.parametrize("watchdog", ["wago", "turck"])
def test_a_watchdog_that_does_not_read_back_is_an_error(watchdog):
    with (
        ModbusDevice("deaf") as device,
        pytest.raises(WeedError, match=r"watchdog .* is not running"),
        connected(device.settings(nozzle_count=2, watchdog=watchdog)),
    ):
        pass


def test_a_coil_that_the_device_lacks_is_named():
    with (
        ModbusDevice() as device,
        pytest.raises(WeedError, match="refused to write coils 9000 to 9001: no such address"),
        connected(device.settings(nozzle_count=2, first_coil=9000)),
    ):
        pass


def test_a_second_master_is_kept_off_the_device():
    with ModbusDevice() as device, connected(device.settings(nozzle_count=2)) as first:
        settle(first, 0)
        with pytest.raises(WeedError, match="another valves node"), connected(device.settings(nozzle_count=2)):
            pass
        assert device.on == {0}


def test_a_wago_clears_its_coils_wherever_a_reconnection_breaks_off():
    for answered in itertools.count():
        with ModbusDevice("wago") as device:
            with connected(device.settings(nozzle_count=2)) as driver:
                settle(driver, 1)
            device.requests_left = answered
            # Another timeout, so that the watchdog must be stopped and set.
            with suppress(WeedError), connected(device.settings(nozzle_count=2, watchdog_timeout=1.0)):
                assert not device.on and device.registers[WAGO_TIME] == 10
                break
            assert not device.on or device.registers[WAGO_RUNNING] == 1


@pytest.mark.parametrize("state", [0, 2], ids=["stopped", "run out"])
@pytest.mark.parametrize("last_trigger", [1, 2, 0xFFFF])
def test_a_wagos_watchdog_restarts_whatever_triggered_it_last(state, last_trigger):
    with ModbusDevice("wago") as device:
        device.registers = {WAGO_TIME: 20, WAGO_TRIGGER: last_trigger, WAGO_RUNNING: state}
        with connected(device.settings(nozzle_count=2)) as driver:
            assert device.registers[WAGO_RUNNING] == 1
            settle(driver, 0)


def test_reconnections_that_fail_do_not_keep_the_watchdog_fed():
    with ModbusDevice("wago") as device:
        settings = device.settings(outputs=[0, 5], reply_timeout=5.0, watchdog_timeout=0.5, max_switch_delay=1.0)
        executor = ValveExecutor(create_driver(ValveSettings(**settings, max_lifetime=2.0)))
        executor.start()
        try:
            eventually(lambda: executor.submit([1], [0.0], [9.0], nozzle_count=2, lifetime=2.0) or device.on)
            device.refused_coils = {5}  # while writes to coil 0 still feed it
            eventually(lambda: not device.on, timeout=10)
        finally:
            executor.stop()


def test_a_serial_relay_board_gets_the_pulse_frame_of_its_manual():
    with ModbusDevice("pulses", framer=FramerType.RTU) as device, serial_line(device.port) as (path, sent):
        board = {"driver": "modbus_rtu", "serial_port": path, "watchdog": "pulses", "watchdog_timeout": 0.7}
        with connected(board | {"nozzle_count": 4, "baud_rate": 115200}) as driver:
            hold(driver, 0, until=lambda: sent[-1].hex(" ") == "01 05 02 00 00 07 8d b0")
            assert device.edges[0][:2] == (0, True)


@pytest.mark.parametrize("pulse_byte", ["low", "high"])
def test_once_a_pulse_has_been_seen_to_end_each_is_renewed_in_time(pulse_byte):
    with (
        ModbusDevice("pulses", pulse_byte=pulse_byte) as device,
        connected(device.settings(nozzle_count=2, watchdog_timeout=0.8)) as driver,
    ):
        hold(driver, 1, until=lambda: not driver.on_trial and device.on)
        edges, pulse = len(device.edges), device._timers[1]
        hold(driver, 1, until=lambda: device._timers[1] is not pulse)
        assert len(device.edges) == edges


@pytest.mark.parametrize(("board", "setting"), [("high", "low"), ("low", "high")])
def test_a_board_that_takes_the_delay_in_the_other_byte_is_caught(board, setting):
    with (
        ModbusDevice("pulses", pulse_byte=board) as device,
        connected(device.settings(nozzle_count=2, pulse_byte=setting)) as driver,
    ):
        with pytest.raises(WeedError, match=f"did not end .* try pulse_byte: {board}"):
            hold(driver, 0, 1, until=lambda: False)
        driver.disconnect()
        driver.connect()
        assert not device.on


def test_pulses_open_nothing_until_the_board_has_been_checked():
    board = {"driver": "modbus_rtu", "serial_port": "absent", "nozzle_count": 1, "watchdog": "pulses"}
    assert "pulse_byte" in create_driver(ValveSettings(**board)).objection()
    assert not create_driver(ValveSettings(**board, pulse_byte="low")).objection()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"watchdog": "pulses", "nozzle_count": 8}, "wait 168 ms for the others, and max_switch_delay allows 50"),
        ({"watchdog": "pulses", "nozzle_count": 8, "watchdog_timeout": 2.0}, "higher baud_rate"),
        ({"watchdog": "pulses", "nozzle_count": 8, "max_switch_delay": 0.2}, "Raise watchdog_timeout"),
        ({"watchdog": "turck", "outputs": [0, 2, 4, 6]}, "consecutive coils"),
    ],
)
def test_a_serial_line_that_cannot_keep_up_is_refused(settings, cause):
    line = {"driver": "modbus_rtu", "serial_port": "absent"} | settings
    with pytest.raises(WeedError, match=f"cannot keep up.*{cause}"):
        create_driver(ValveSettings(**line, baud_rate=9600))
    assert create_driver(ValveSettings(**line, baud_rate=115200)).watchdog


def test_a_gateway_to_a_slow_line_is_refused_by_its_pace():
    with ModbusDevice("pulses") as device:
        device.delay = 0.024
        settings = device.settings(nozzle_count=8, max_switch_delay=0.05)
        with pytest.raises(WeedError, match="cannot keep up"), connected(settings):
            pass


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"driver": "modbus_tcp", "nozzle_count": 1}, "host and port"),
        ({"driver": "modbus_tcp", "nozzle_count": 1, "host": "127.0.0.1"}, "host and port"),
        ({"driver": "modbus_rtu", "nozzle_count": 1}, "serial_port"),
        ({"driver": "modbus_rtu", "serial_port": "absent"}, "outputs or nozzle_count"),
        ({"driver": "modbus_rtu", "serial_port": "absent", "nozzle_count": 1, "unit_id": 0}, "every device"),
        ({"driver": "modbus_rtu", "serial_port": "absent", "nozzle_count": 1, "active_low": True}, "is for GPIO"),
        ({"driver": "modbus_rtu", "serial_port": "absent", "nozzle_count": 1, "watchdog": "register"}, "_register"),
        ({"driver": "modbus"}, "unknown valve driver"),
        ({"driver": "no_such_module:Driver"}, "cannot load"),
        ({"driver": "pathlib:Path"}, "not a subclass"),
    ],
)
def test_incomplete_wiring_is_refused_before_any_device_is_touched(settings, cause):
    with pytest.raises(WeedError, match=cause):
        create_driver(ValveSettings(**settings))
