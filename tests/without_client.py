"""A pytest plug-in, which launch/test loads where there is no CARLA client: what fails for want of it is skipped."""

import pytest

MISSING = "CARLA and maps need CARLA's client library"


def skipped_if_it_needs_the_client(report, path):
    if report.failed and MISSING in report.longreprtext + report.capstderr:
        report.outcome, report.longrepr = "skipped", (str(path), 0, MISSING)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return skipped_if_it_needs_the_client((yield), collector.path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return skipped_if_it_needs_the_client((yield), item.path)
