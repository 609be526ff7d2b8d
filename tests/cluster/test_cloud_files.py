"""What can be checked of the cloud files without a cloud."""

import json
import re
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pytest
import yaml
from pydantic import BaseModel, StrictBool, StrictInt
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.serve.schema import ServeDeploySchema

from ftd_ray.cli.flags import given
from ftd_ray.cli.study import study
from ftd_ray.serving.access import TOKEN_VARIABLE
from ftd_ray.serving.app import Arguments, build
from ftd_ray.study.settings import StudyOptions

CLUSTER = Path(__file__).parents[2] / "cluster"
IMAGE = f"YOUR_REGISTRY/ftd-ray:{version('ftd-ray')}"


def load(name):
    return yaml.safe_load((CLUSTER / name).read_text())


class Fields(BaseModel, extra="forbid"):
    """These list the fields of KubeRay's v1 API that the manifests use, so a typo is refused."""


class Container(Fields):
    name: str
    image: Literal[IMAGE]
    resources: dict[Literal["limits"], dict[Literal["cpu", "memory", "nvidia.com/gpu"], str | int]]
    ports: list[dict[Literal["name", "containerPort"], str | int]]
    env: list[dict[Literal["name", "valueFrom"], str | dict]] = []


class Pod(Fields):
    serviceAccountName: str
    containers: list[Container]
    nodeSelector: dict[str, str] = {}
    tolerations: list[dict[Literal["key", "operator", "effect"], str]] = []


class Group(Fields):
    rayStartParams: dict[str, str]
    template: dict[Literal["spec"], Pod]


class Head(Group):
    serviceType: Literal["ClusterIP"]


class Workers(Group):
    groupName: str
    replicas: StrictInt
    minReplicas: StrictInt
    maxReplicas: StrictInt


class RayCluster(Fields):
    rayVersion: str
    authOptions: dict[Literal["mode"], Literal["token"]]
    enableInTreeAutoscaling: Literal[True]
    autoscalerOptions: dict[Literal["idleTimeoutSeconds"], StrictInt]
    headGroupSpec: Head
    workerGroupSpecs: list[Workers]


class RayJob(Fields):
    entrypoint: str
    backoffLimit: StrictInt
    shutdownAfterJobFinishes: StrictBool
    ttlSecondsAfterFinished: StrictInt
    rayClusterSpec: RayCluster


class RayService(Fields):
    serveConfigV2: str
    rayClusterConfig: RayCluster


def spec(kind):
    manifest = load(f"kuberay/{kind.__name__.lower()}.yaml")
    assert (manifest["apiVersion"], manifest["kind"]) == ("ray.io/v1", kind.__name__)
    return kind(**manifest["spec"])


@pytest.mark.parametrize(
    ("cloud", "spot"),
    [
        ("aws", ("InstanceMarketOptions", "MarketType", "spot")),
        ("gcp", ("scheduling", "provisioningModel", "SPOT")),
    ],
)
def test_a_launcher_file_is_valid_capped_and_private(cloud, spot):
    config = prepare_config(load(f"{cloud}.yaml"))
    validate_config(config)
    assert (config["auth_mode"], config["docker"]["image"]) == ("token", IMAGE)
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []
    types, (section, key, value) = config["available_node_types"], spot
    assert section not in types.pop(config["head_node_type"])["node_config"]
    assert sorted("GPU" in group["resources"] for group in types.values()) == [False, True]
    assert sum(group["max_workers"] for group in types.values()) == config["max_workers"]
    assert "device='cuda'" in types["gpu"]["worker_setup_commands"][0]
    for group in types.values():
        assert (group["min_workers"], group["node_config"][section][key]) == (0, value)


def test_the_aws_head_may_pass_its_workers_their_role_and_the_image_is_chosen():
    nodes = [each["node_config"] for each in load("aws.yaml")["available_node_types"].values()]
    assert all("IamInstanceProfile" in node and node["ImageId"] == "YOUR_AMI" for node in nodes)
    policy = json.loads((CLUSTER / "aws-head-policy.json").read_text())
    (passing,) = (each for each in policy["Statement"] if each["Action"] == "iam:PassRole")
    assert passing["Resource"].endswith("role/YOUR_WORKER_ROLE")


def test_the_rayservice_keeps_a_pod_on_demand_for_each_of_two_replicas():
    service = spec(RayService)
    (group,) = service.rayClusterConfig.workerGroupSpecs
    (application,) = yaml.safe_load(service.serveConfigV2)["applications"]
    assert group.replicas == group.minReplicas == application["args"]["min_replicas"] == 2
    assert not group.template["spec"].nodeSelector


def test_the_rayjob_has_spot_groups_for_cpus_and_gpus():
    cluster = spec(RayJob).rayClusterSpec
    assert {group.minReplicas for group in cluster.workerGroupSpecs} == {0}
    assert f"FROM rayproject/ray:{cluster.rayVersion}-" in (CLUSTER / "Dockerfile").read_text()
    assert not cluster.headGroupSpec.template["spec"].nodeSelector
    pods = [group.template["spec"] for group in cluster.workerGroupSpecs]
    assert all("spot" in str(pod.nodeSelector) for pod in pods)
    limits = [pod.containers[0].resources["limits"] for pod in pods]
    assert [each.get("nvidia.com/gpu") for each in limits] == [None, 1]


def test_the_rayjob_runs_a_valid_study_into_a_bucket():
    _, script, *arguments = shlex.split(spec(RayJob).entrypoint)
    assert (CLUSTER.parent / script).is_file()
    options = given(study.make_context("study", arguments).params)
    assert "://" in StudyOptions.gather(options.pop("table"), options)[1].out


def test_the_rayservice_builds_our_application_behind_a_token():
    service = spec(RayService)
    (application,) = ServeDeploySchema(**yaml.safe_load(service.serveConfigV2)).applications
    assert application.import_path == f"{build.__module__}:{build.__name__}"
    assert "://" in Arguments(**application.args).run
    for group in (
        service.rayClusterConfig.headGroupSpec,
        *service.rayClusterConfig.workerGroupSpecs,
    ):
        assert group.template["spec"].containers[0].env[0]["name"] == TOKEN_VARIABLE


def test_the_image_starts_from_this_ray_and_copies_what_exists():
    dockerfile = (CLUSTER / "Dockerfile").read_text()
    assert f"FROM rayproject/ray:{version('ray').rpartition('.')[0]}." in dockerfile
    copied = " ".join(re.findall(r"^COPY --chown=ray (.*) \S+$", dockerfile, re.M)).split()
    assert {"ftd_ray", "constraints.txt"} <= set(copied)
    assert all((CLUSTER.parent / name).exists() for name in copied)
