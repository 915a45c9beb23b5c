from fault import Fault

FAULTS = [
    Fault(name, rule, "device_memory.c", names, uses_standin=True)
    for name, rule, names in (
        ("round_trips", "bouncing", ('"field"',)),
        ("unpinned_input", "pageable", ('"upload"',)),
        ("nearly_full", "memory-limit", ("15.0 GiB",)),
        ("many_registers", "low-occupancy", ('"react"', "limited by registers")),
    )
]
