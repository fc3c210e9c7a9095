"""What every host keeps of its entries."""

import weakref

import guardgen
from guardgen.hosts.host import Host
from guardgen.hosts.report import CALLS


class Idle(Host):
    def install(self):
        pass

    uninstall = install


def test_entries_that_are_gone_leave_their_numbers_and_few_lines():
    host, specs = Idle(audit=False), []
    host.open()
    for number in range(1000):
        record = host.record(f"f{number}")
        record.spec = guardgen.loads("frames: {f: {signature: (x)}}")
        record.replace()
        record.counts[CALLS] += 2
        specs.append(weakref.ref(record.spec))
    report = host.report()
    assert (report.replaced, report.calls, len(report.lines)) == (1000, 2000, 101)
    assert str(report).endswith("f999: 2 calls, 0 fallbacks\n  and 899 that were dropped earlier")
    assert [spec() for spec in specs if spec()] == [record.spec]
