"""All checks but the install's, in order."""

from collections.abc import Iterator

from rclpy.parameter import Parameter

from weed_bringup.pipeline import Pipeline
from weed_core.errors import WeedError
from weed_tools.doctor.finding import Finding, fail, ok
from weed_tools.doctor.inputs import check_inputs
from weed_tools.doctor.setup import Setup, check_class_map, check_models, check_transport, check_zones
from weed_tools.doctor.survey import TopicSurvey
from weed_tools.doctor.valves import check_valves
from weed_tools.listening import tool_node


def examine(pipeline: Pipeline, seconds: float) -> Iterator[Finding]:
    try:
        setup = Setup(pipeline)
    except WeedError as error:
        yield fail("parameters", error, "correct that value (docs/parameters.md, docs/rig.md), and run this again")
        return
    yield ok("parameters", f"{len(setup.prefixes)} camera(s) and {setup.rig.boom.nozzles} nozzles")
    yield from check_models(setup) if pipeline.own_detector else [check_class_map(setup)]
    yield from check_zones(setup)
    yield check_transport()
    sim_time = Parameter("use_sim_time", value=setup.use_sim_time)
    with tool_node("doctor", setup.ros_arguments, parameter_overrides=[sim_time]) as node:
        heard = TopicSurvey(node, setup)
        heard.listen(seconds)
        yield from check_inputs(setup, heard)
        yield check_valves(setup, heard)
