import os
from types import SimpleNamespace

import psutil
import pytest

from cutline.core import resources

V2 = "1 0 0:1 {root} {folder}/c\\040g rw shared:4 - cgroup2 cgroup2 rw"
V1 = """1 0 0:1 {root} {folder}/c\\040g rw - cgroup cgroup rw,memory
2 0 0:2 {root} {folder}/cpu rw - cgroup cgroup rw,cpu,cpuacct"""


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Sixteen cores of a larger machine, 1,000 bytes free, and these files of cgroups."""
    monkeypatch.setattr(resources, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))

    def limits(mounts, groups, files, root="/"):
        files = files | {"mountinfo": mounts.format(folder=tmp_path, root=root), "cgroup": groups}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return resources.cores(), resources.free_memory()

    return limits


def test_without_cgroups_it_is_the_affinity_and_the_machine(node):
    assert (resources.cores(), resources.free_memory()) == (16, 1000)


def test_version_two_takes_the_tightest_limit_above_the_task(node):
    job = {"memory.max": 500, "memory.current": 480, "cpu.max": "250000 100000"}
    job["memory.stat"] = "anon 100\nfile 380\nshmem 80\nactive_file 100\ninactive_file 200"
    task = {"memory.max": "max", "memory.current": 50, "cpu.max": "max 100000"}
    files = {f"c g/job/{name}": text for name, text in job.items()}
    files |= {f"c g/job/task/{name}": text for name, text in task.items()}
    assert node(V2, "0::/job/task", files) == (3, 320)
    assert node(V2, "0::/job/task", {"c g/job/task/memory.high": 90}) == (3, 40)


@pytest.mark.parametrize(("root", "job"), [("/", "slurm/job"), ("/slurm/job", "."), ("/x", ".")])
def test_version_one_on_a_node_and_in_a_container(node, root, job):
    files = {
        f"c g/{job}/memory.limit_in_bytes": 500,
        f"c g/{job}/memory.usage_in_bytes": 480,
        f"c g/{job}/memory.stat": "inactive_file 0\ntotal_inactive_file 200",
        f"c g/{job}/task/memory.limit_in_bytes": 2**63 - 4096,
        f"c g/{job}/task/memory.usage_in_bytes": 480,
        f"cpu/{job}/cpu.cfs_quota_us": 50000,
        f"cpu/{job}/cpu.cfs_period_us": 100000,
        f"cpu/{job}/task/cpu.cfs_quota_us": -1,
        f"cpu/{job}/task/cpu.cfs_period_us": 100000,
    }
    groups = "4:memory:/slurm/job/task\n2:cpu,cpuacct:/slurm/job/task\n0::/"
    assert node(V1, groups, files, root) == (1, 220)
