"""A profiler plug-in that the site has set is told just what it is told without us."""

import pytest
from annotated_programs import library
from nccl_jobs import launcher, nccl_cases


def site_plugin(build, interface, name):
    return library(build, "nccl/site_plugin.c", f"-DINTERFACE={interface}", name=name)


def settings_for(way, build, folder, interface):
    name = {"network": "libnccl-net-site.so", "default": "libnccl-profiler.so"}
    plugin = site_plugin(build, interface, name.get(way, "libnccl-profiler-site.so"))
    (folder / "site.conf").write_text(
        f"# NCCL_PROFILER_PLUGIN=none\nNCCL_PROFILER_PLUGIN={plugin}\n"
    )
    return {
        "path": {"NCCL_PROFILER_PLUGIN": plugin},
        "suffix": {"NCCL_PROFILER_PLUGIN": "site"},
        "default": {},
        "file": {"NCCL_CONF_FILE": folder / "site.conf"},
        "network": {"NCCL_NET_PLUGIN": "site"},
    }[way] | {"LD_LIBRARY_PATH": plugin.parent}


@pytest.mark.parametrize(
    ("way", "release", "interface"),
    [
        ("path", 28, 5),
        ("suffix", 27, 4),
        ("default", 29, 5),
        ("file", 28, 4),
        ("network", 28, 5),
        ("path", 26, 3),
    ],
)
def test_both_plugins_work(build, run, way, release, interface):
    env = settings_for(way, build, run.folder, interface) | {"STANDIN_NCCL_RELEASE": release}
    command = *launcher(2), nccl_cases(build), "tour"
    bare, profiled = run(*command, preload=False, env=env), run(*command, env=env)
    assert ("of type 4" if interface > 3 else "loaded the site's, version 3") in bare.stdout
    assert profiled.stdout == bare.stdout
    row = profiled.profile.nccl.one(rank=0, size_class=2**19)
    assert (row.count, row.algorithm) == (5, "RING" if interface > 3 else None)


def test_child_without_the_library_keeps_the_sites_plugin(build, run):
    env = settings_for("path", build, run.folder, 5)
    command = *launcher(2), nccl_cases(build), "tour"
    child = run("env", "-u", "LD_PRELOAD", *command, env=env)
    assert (child.stdout, child.files) == (run(*command, preload=False, env=env).stdout, [])
    assert "finalize" in child.stdout
