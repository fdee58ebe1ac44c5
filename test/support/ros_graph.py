"""Drives real node processes from a test. Everything waits for a condition, never for a length of time."""

import os
import signal
import subprocess
import sys
import time

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

PATIENCE = 60

# A shell's background job ignores Ctrl-C, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Child:
    def __init__(self, command, log, env=None):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, env=os.environ | (env or {}), start_new_session=True
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait(self):
        return self.process.wait(PATIENCE)

    def interrupt(self):
        """Ctrl-C, as a terminal sends it: to the whole group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()

    def close(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            try:
                self.process.wait(10)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()


class Graph:
    def __init__(self, namespace, folder):
        self.namespace, self.folder, self.children = namespace, folder, []
        self.node = rclpy.create_node("test", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self._diagnostics = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            child.close()
        self.executor.shutdown()
        self.node.destroy_node()

    def run(self, *command, env=None):
        log = self.folder / f"process_{len(self.children)}.log"
        self.children.append(Child([str(part) for part in command], log, env))
        return self.children[-1]

    def start(self, module, remaps=None, **parameters):
        """Run `python -m module` here. A dict as a parameter's value holds the parameters of the node of that name."""
        sections = {f"/**/{name}": values for name, values in parameters.items() if isinstance(values, dict)}
        sections["/**"] = {name: value for name, value in parameters.items() if not isinstance(value, dict)}
        file = self.folder / f"parameters_{len(self.children)}.yaml"
        sections = {name: {"ros__parameters": values} for name, values in sections.items() if values}
        file.write_text(yaml.safe_dump(sections))
        arguments = ["--params-file", file] if sections else []
        for source, target in {"__ns": self.namespace, **(remaps or {})}.items():
            arguments += ["-r", f"{source}:={target}"]
        return self.run(sys.executable, "-m", module, "--ros-args", *arguments)

    def publisher(self, message_type, topic, qos=10):
        return self.node.create_publisher(message_type, topic, qos)

    def collect(self, message_type, topic, qos=100, raw=False):
        """A list that grows as messages arrive."""
        messages = []
        self.node.create_subscription(message_type, topic, lambda message: messages.append(message), qos, raw=raw)
        return messages

    def until(self, condition, doing=None, period=0.05):
        """Spin until the condition is true, and return its value. `doing` is called every period meanwhile."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (result := condition()):
            now = time.monotonic()
            assert now < deadline, "gave up waiting\n" + "\n".join(child.output for child in self.children)
            if doing and now >= due:
                doing()
                due = now + period
            self.executor.spin_once(timeout_sec=min(period, 0.02))
        return result

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        futures = []
        # A response is lost if the server has not yet discovered the client, so ask again now and then.
        self.until(
            lambda: any(future.done() for future in futures),
            lambda: futures.append(client.call_async(service_type.Request(**request))),
            period=10,
        )
        self.node.destroy_client(client)
        return next(future.result() for future in futures if future.done())

    def set_parameter(self, node, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[parameter]).results[0]

    def state(self, node):
        return self.call(GetState, f"{node}/get_state").current_state.label

    def transition(self, node, label):
        transition = ChangeState.Request().transition
        transition.label = label
        return self.call(ChangeState, f"{node}/change_state", transition=transition).success

    def diagnosis(self, node):
        """The node's latest status as a dict with `message` and its values, or an empty one."""
        if self._diagnostics is None:
            self._diagnostics = self.collect(DiagnosticArray, "/diagnostics")
        for message in reversed(self._diagnostics):
            for status in message.status:
                if status.name == f"{self.namespace}/{node}":
                    return {"message": status.message} | {pair.key: pair.value for pair in status.values}
        return {}
