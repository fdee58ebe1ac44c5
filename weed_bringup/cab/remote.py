"""Another node's parameters and lifecycle, through the services that ROS gives it."""

from __future__ import annotations

import contextlib
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces import msg
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter

from weed_bringup.cab.machine import Machine
from weed_core.errors import WeedError

_LOADING = 120.0  # s that a node may take to load a model
_STEPS = {  # by the state that is wanted, and the present one
    "unconfigured": {"active": "deactivate", "inactive": "cleanup"},
    "active": {"unconfigured": "configure", "inactive": "activate"},
}


class RemoteNode:
    def __init__(self, machine: Machine, name: str) -> None:
        self.name, self._machine = name, machine

    async def get(self, name: str) -> Any:
        """None if it has no such parameter."""
        answer = await self._ask(GetParameters, "get_parameters", names=[name])
        return next((Parameter.from_parameter_msg(msg.Parameter(value=each)).value for each in answer.values), None)

    async def set(self, **values: Any) -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        result = (await self._ask(SetParametersAtomically, "set_parameters_atomically", parameters=parameters)).result
        if not result.successful:
            raise WeedError(result.reason)

    async def bring_to(self, wanted: str) -> None:
        while (state := (await self._ask(GetState, "get_state")).current_state.label) != wanted:
            step = _STEPS[wanted].get(state)
            if step is None or not await self._take(step):
                raise WeedError(f"The {self.name} node cannot {step or 'leave ' + state}: its log says why.")

    async def _take(self, step: str) -> bool:
        """Asked only once, since rclpy ends a process that is asked for a step which it cannot take."""
        service = f"{self.name}/change_state"
        await self._machine.find(ChangeState, service)
        return (await self._machine.call(ChangeState, service, _LOADING, transition=Transition(label=step))).success

    async def _ask(self, service_type: Any, service: str, **fields: Any) -> Any:
        """An answer is lost if the node has not yet discovered us, so ask twice."""
        service = f"{self.name}/{service}"
        if await self._machine.find(service_type, service):
            with contextlib.suppress(WeedError):
                return await self._machine.call(service_type, service, 2.0, **fields)
        return await self._machine.call(service_type, service, 15.0, **fields)
