"""The options and the testbed of the scenarios, and what a failure shows of the cluster."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import pytest

from scenarios.debian import AppsTestbed, DebianTestbed
from scenarios.kube import Pod, read
from scenarios.support import Unavailable, run
from scenarios.testbed import Testbed, VmTestbed

#: The status of a run in which nothing failed, and some test did not run. `checks/run` knows it.
INCOMPLETE = 77


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--programs", type=Path, help="in checks/cluster: our programs")
    parser.addoption(
        "--apps", action="store_true", help="with --programs: the real applications"
    )
    parser.addoption(
        "--vm", nargs=2, metavar=("ADDRESS", "BUNDLES"), help="in a VM test"
    )


@pytest.fixture(scope="session")
def testbed(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Testbed]:
    options, directory = pytestconfig.option, tmp_path_factory.mktemp("testbed")
    if options.vm:
        made: Testbed = VmTestbed(options.vm[0], Path(options.vm[1]), directory)
    else:
        made = (AppsTestbed if options.apps else DebianTestbed)(
            options.programs, directory
        )
    with closing(made):
        yield made


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The tests of a suite share one node, so one worker runs them in the order of their file."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def logs_of_unready_containers() -> Iterator[str]:
    for pod in map(Pod, read("/api/v1/pods")["items"]):
        for name in (container["name"] for container in pod.containers):
            if not pod.status(name).get("ready"):
                with suppress(Unavailable):
                    for line in pod.logs(name).splitlines()[-8:]:
                        yield f"{pod.name}/{name}: {line}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[
    None, pytest.TestReport, pytest.TestReport
]:
    report = yield
    if report.failed:
        with suppress(Unavailable):
            pods = run("kubectl", "get", "pods", "--all-namespaces")
            events = run("kubectl", "events", "--all-namespaces", "--types=Warning")
            lines = [pods, *events.splitlines()[-15:], *logs_of_unready_containers()]
            report.sections.append(("The cluster", "\n".join(lines)))
    return report


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if (
        session.exitstatus == pytest.ExitCode.OK
        and reporter
        and reporter.stats.get("skipped")
    ):
        session.exitstatus = INCOMPLETE
