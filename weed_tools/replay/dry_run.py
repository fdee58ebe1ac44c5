"""The pipeline's description for a replay or the demo."""

from __future__ import annotations

from weed_bringup.parameter_file import Parameters, node_settings
from weed_bringup.pipeline import Pipeline, private_namespace, resolve_parameters
from weed_core.models import load_manifest
from weed_sprayer.safety.stops import ABSENT


def dry_run(purpose: str, params_file: str, model: str, device: str, namespace: str, overrides: Parameters) -> Pipeline:
    """Private, on a simulated clock and with recording valves, whatever the parameter file says.

    `namespace` only picks the file's sections. Since no crop can be harmed, one that is not named is the model's.
    """
    given = {
        node: {key: value for key, value in values.items() if value not in (None, "")}
        for node, values in overrides.items()
    }
    parameters = resolve_parameters(Pipeline(params_file, model, device, namespace, overrides=given, private=True))
    sprayer = parameters["sprayer"]
    if not sprayer.get("crop") and not sprayer.get("weed_classes"):
        manifest = load_manifest(node_settings(parameters, "detector").model, "detector")
        sprayer |= {"mode": "fallow"} if manifest.fallow_only else {"crop": manifest.crop}
    # Nothing recorded here may pass for the record of a real job.
    sprayer |= {"require_heartbeat": False, "spray_log": "log_folder" in given.get("sprayer", {})}
    for values in parameters.values():
        values |= {"use_sim_time": True, "autostart": True}
        # The machine's stops are not played, and an absolute topic would be the live machine's.
        values |= {key: [ABSENT] for key in values.keys() & {"estop_topics", "inhibit_topics"}}
    return Pipeline(namespace=private_namespace(purpose), overrides=parameters, private=True)
