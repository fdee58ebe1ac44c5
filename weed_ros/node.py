"""The lifecycle node that all of ours are."""

from __future__ import annotations

import contextlib
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from weed_core.errors import WeedError, prefixed
from weed_ros import parameters
from weed_ros.diagnostics import Health
from weed_ros.listener import Listener
from weed_ros.parameters import AnySettings
from weed_ros.qos import UNWATCHED_PUBLISHER

FOLLOW_PERIOD = 0.2  # s between looks at the publishers. It also bounds how long a signal waits.
REPORT_PERIOD = 1.0
REPEAT_PERIOD = 30.0  # s before the same complaint is logged again


class ManagedNode(LifecycleNode, Generic[AnySettings]):
    """Subclasses fill in the hooks, which raise WeedError to refuse.

    What `activate` makes through `publisher`, `subscribe`, `every` and `serve` is destroyed after `deactivate`.
    """

    def __init__(self, name: str, settings_type: type[AnySettings], **options: Any) -> None:
        super().__init__(name, **options)
        self._settings_type = settings_type
        # rclpy has no public view of the overrides that nobody declared.
        self._values = {key: override.value for key, override in self._parameter_overrides.items()}
        with prefixed(f"{name}:"):
            self.settings = parameters.validate(settings_type, self._values)
        self._declare_settings()
        self.add_on_set_parameters_callback(self._on_set_parameters)

        self.configured = self.active = False
        self._failure = ""
        self._undo: list[Callable[[], object]] = []
        self._listeners: dict[Listener, bool] = {}
        self._complained_at: dict[str, float] = {}
        self._started_at = time.monotonic()
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(
            DiagnosticArray, "/diagnostics", 10, event_callbacks=UNWATCHED_PUBLISHER
        )
        self.create_timer(FOLLOW_PERIOD, self._follow_publishers, clock=self._steady_clock)
        self.create_timer(REPORT_PERIOD, self._report, clock=self._steady_clock)

    def configure(self) -> None:
        """Load and open what the settings name."""

    def activate(self) -> None:
        """Start work."""

    def deactivate(self) -> None:
        """Stop work. Publishers still publish here. It also runs at exit, and after an `activate` that failed."""

    def cleanup(self) -> None:
        """Release what `configure` took."""

    def apply(self, settings: AnySettings) -> None:
        """Take on a change to live parameters while configured. `self.settings` are still the old ones."""

    def health(self) -> Health:
        """Asked once a second while active."""
        return Health()

    def start(self) -> None:
        if not self.settings.autostart:
            self.get_logger().info("autostart is off: waiting for a lifecycle manager")
            return
        for transition in (self.trigger_configure, self.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                raise WeedError(f"{self.get_name()}: {self._failure}")

    def stop(self) -> None:
        self._leave_active()
        self._leave_configured()

    def now(self) -> float:
        """Seconds on the ROS clock."""
        return self.get_clock().now().nanoseconds * 1e-9

    def publisher(self, message_type: Any, topic: str, qos: QoSProfile | int = 10) -> Any:
        publisher = self.create_publisher(message_type, topic, qos, event_callbacks=UNWATCHED_PUBLISHER)
        self._undo.append(lambda: self.destroy_publisher(publisher))
        return publisher

    def subscribe(self, message_type: Any, topic: str, callback: Callable[[Any], None], **options: Any) -> Listener:
        return self.listen([(topic, message_type)], callback, **options)

    def listen(
        self,
        sources: Sequence[tuple[str, Any]],
        callback: Callable[[Any], None],
        optional: bool = False,
        **options: Any,
    ) -> Listener:
        """Silence is logged and diagnosed unless `optional`. The options are Listener's: depth, qos and raw."""
        listener = Listener(self, sources, callback, **options)
        self._listeners[listener] = optional
        self._undo.append(listener.close)
        return listener

    def every(self, seconds: float, callback: Callable[[], None], *, steady: bool = False) -> Any:
        """A steady timer runs on while simulated time stands still."""
        timer = self.create_timer(seconds, callback, clock=self._steady_clock if steady else None)
        self._undo.append(lambda: self.destroy_timer(timer))
        return timer

    def serve(self, service_type: Any, name: str, callback: Callable[[Any, Any], Any]) -> None:
        service = self.create_service(service_type, name, callback)
        self._undo.append(lambda: self.destroy_service(service))

    def until_deactivated(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def complain(self, message: str, kind: str = "") -> None:
        """Log a warning, unless one of this kind (by default, this text) went out a moment ago."""
        now = time.monotonic()
        self._complained_at = {key: at for key, at in self._complained_at.items() if now - at < REPEAT_PERIOD}
        if (kind or message) not in self._complained_at:
            self._complained_at[kind or message] = now
            self.get_logger().warning(message)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._enter_configured)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._enter_active)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._leave_active)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._leave_configured)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self.stop)

    def _transition(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except (WeedError, OSError) as error:
            self._failure = str(error)
        except Exception:  # rclpy would swallow it
            self._failure = traceback.format_exc()
        else:
            self._failure = ""
            return TransitionCallbackReturn.SUCCESS
        if self.executor is not None:  # at start-up the failure ends the process, which prints it
            self.get_logger().error(self._failure)
        return TransitionCallbackReturn.FAILURE

    def _enter_configured(self) -> None:
        self.configure()
        self.configured = True

    def _enter_active(self) -> None:
        self.active = True
        try:
            self.activate()
        except Exception:
            with contextlib.suppress(Exception):  # the first failure is the one to report
                self._leave_active()
            raise

    def _leave_active(self) -> None:
        if not self.active:
            return
        self.active = False
        try:
            self.deactivate()
        finally:
            self._listeners.clear()
            while self._undo:
                self._undo.pop()()

    def _leave_configured(self) -> None:
        if self.configured:
            self.configured = False
            self.cleanup()

    def _declare_settings(self) -> None:
        for name, value in self.settings.model_dump(mode="json").items():
            field = self._settings_type.model_fields[name]
            # Dynamic typing lets 1 stand for 1.0. The settings model checks the type.
            descriptor = ParameterDescriptor(
                description=parameters.describe(field),
                additional_constraints=parameters.allowed_values(field),
                dynamic_typing=True,
            )
            self.declare_parameter(name, None if value == [] else value, descriptor, ignore_override=True)

    def _on_set_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        values = self._values | {change.name: change.value for change in changes}
        try:
            settings = parameters.validate(self._settings_type, values)
            if self.configured:
                for change in changes:
                    self._check_may_change(change, settings)
                self.apply(settings)
        except WeedError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values, self.settings = values, settings
        return SetParametersResult(successful=True)

    def _check_may_change(self, change: Parameter, settings: AnySettings) -> None:
        name = change.name
        if parameters.is_built_in(name):
            allowed = change.value == self.get_parameter(name).value
        else:
            allowed = parameters.is_live(type(settings), name) or getattr(settings, name) == getattr(
                self.settings, name
            )
        if not allowed:
            raise WeedError(f"'{name}' cannot change while the node is configured: restart it, or clean it up first")

    def _follow_publishers(self) -> None:
        for listener in self._listeners:
            listener.follow()

    def _report(self) -> None:
        health = self.health() if self.active else Health(warnings=[self._failure or "not active"])
        silences = [listener.silence() for listener, optional in self._listeners.items() if not optional]
        if self.now() == 0 and time.monotonic() - self._started_at > 3:
            silences.append("waiting for /clock: use_sim_time is on, and nobody has published the time")
        for silence in filter(None, silences):
            self.complain(silence)
            health.warnings.append(silence)
        message = DiagnosticArray(status=[health.to_status(self.get_fully_qualified_name())])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
