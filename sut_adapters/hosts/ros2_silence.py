"""Why the node does not answer, as far as the ROS graph shows it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from ros2_clock import SECOND
from ros2_link import Link

_USUAL = (
    "An answer must bear the stamp of the step's odometry, and have a reliable QoS. If the node is only slow, raise "
    "--sut-arg step_timeout."
)


def explain_silence(link: Link, seconds: float) -> str:
    topic, kind = link.topics[link.answer_role], _name(link.answer_type)
    opening = f"No answer came on {topic} ({kind}) within {seconds:.3g} s."
    if not link.other_nodes():
        return (
            f"{opening} There is no other node in ROS domain {os.environ['ROS_DOMAIN_ID']}. Have the bridge start "
            "yours with --sut-arg launch=COMMAND, or start it with the bridge's domain, middleware and DDS profile."
        )
    return " ".join([opening, *_of_the_answer(link), *_of_the_inputs(link), _USUAL])


def _of_the_answer(link: Link) -> Iterator[str]:
    role = link.answer_role
    sources = link.node.get_publishers_info_by_topic(link.topics[role])
    if not sources:
        other = "trajectory" if role == "control" else "control"
        if link.node.count_publishers(link.topics[other]):
            yield f"Nothing publishes there, but something does on {link.topics[other]}: give --sut-arg answer={other}."
        else:
            yield f"None of the nodes ({', '.join(link.other_nodes())}) publishes there: see --sut-arg {role}=TOPIC."
    for source in sources:
        if source.topic_type != _name(link.answer_type):
            yield f"The node {source.node_name} publishes the type {source.topic_type} there."
        if source.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
            yield f"The node {source.node_name} publishes there with a best-effort QoS."
    if link.heard is not None and link.asked is not None:
        stamps = (
            f"The latest message there is stamped {link.heard / SECOND:.9f}, and the step {link.asked / SECOND:.9f}."
        )
        yield stamps + " A node that stamps with its own clock needs use_sim_time." * (link.heard > link.asked)


def _of_the_inputs(link: Link) -> Iterator[str]:
    for role, publisher in link.publishers.items():
        topic, kind = link.topics[role], _name(publisher.msg_type)
        readers = link.node.get_subscriptions_info_by_topic(topic)
        if not readers and role in ("odometry", "objects"):
            yield f"Nothing subscribes to {topic}: see --sut-arg {role}=TOPIC."
        is_latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        for reader in readers:
            if reader.topic_type != kind:
                yield f"The node {reader.node_name} expects the type {reader.topic_type} on {topic}, which has {kind}."
            if (reader.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL) != is_latched:
                needed = "transient local" if is_latched else "volatile"
                yield f"The node {reader.node_name} must subscribe to {topic} with a {needed} QoS."


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
