"""What a wrapper does besides timing its call, as C in which $n stands for argument n.

Arguments go by position, since the names in mpi.h differ between libraries. $n is the value that
the rules in mpi/accounting take, whatever the binding; @n is the argument itself.
"""

from __future__ import annotations

from typing import NamedTuple

BLOCKS = "GPM_TAG_BLOCKS"
PAIRWISE = "GPM_TAG_BLOCKS | GPM_TAG_PAIRWISE"
NO_TRAFFIC = "(struct gpm_traffic){0}"
COMM_FREES = ("MPI_Comm_free", "MPI_Comm_disconnect")

# The calls that are collective over their first argument, and where they return a communicator.
COMM_POSITIONS = {
    "Comm_dup": 1, "Comm_idup": 1, "Comm_dup_with_info": 2, "Comm_idup_with_info": 2,
    "Comm_create": 2, "Comm_split": 3, "Comm_split_type": 4, "Cart_create": 5, "Cart_sub": 2,
    "Graph_create": 5, "Dist_graph_create": 8, "Dist_graph_create_adjacent": 9,
}  # fmt: skip


class Rule(NamedTuple):
    flags: str = "0"
    before: str = ""
    on_success: str = ""
    after: str = ""
    source: str = ""
    """The rank that a receive was from and its communicator, for the timeline and NVTX."""
    matching: str = ""
    """What numbers its messages or names its communicator, while the timeline is on."""
    awaits: str = ""
    """The source, destination and communicator of a blocking call, for recovery."""
    barrier: str = ""
    """The communicator, if GPROF_MPI_BARRIER applies."""
    is_empty: str = ""
    """For a poll, the condition that it found nothing. Such calls may be timed by sample."""
    waited_for: str = ""
    """The rank that a blocking call depended on, and its communicator, for blame."""
    starts_mpi: bool = False
    """Whether the call starts MPI."""
    ends_job: bool = False
    """Whether signal handlers often call it. There it is not recorded, which could allocate."""
    through: str = ""
    """What the C wrapper calls in place of MPI, with MPI's function and then the arguments."""
    c_call: str = ""
    """The expression that calls MPI, for a C call that is recorded."""


def side(**fields: int) -> str:
    """A struct gpm_blocks made of the arguments at these positions."""
    members = ", ".join(f".{name} = ${at}" for name, at in fields.items())
    return f"&(struct gpm_blocks){{{members}}}"


def rule_for(name: str, *arguments: object) -> str:
    texts = [f"${each}" if isinstance(each, int) else str(each) for each in arguments]
    return f"gpm_{name}(call.mpi, {', '.join(texts)})"


SEND_BLOCK = side(in_place=0, count=1, type=2)
RECEIVE_BLOCKS = side(count=4, type=5)
RECEIVE_COUNTS = side(counts=4, type=6)
SEND_V, RECEIVE_V = side(in_place=0, counts=1, type=3), side(counts=5, type=7)
SEND_W, RECEIVE_W = side(in_place=0, counts=1, types=3), side(counts=5, types=7)

# The rule of each collective and its arguments. The last is the communicator.
COLLECTIVES: dict[str, tuple[object, ...]] = {
    "Barrier": ("allreduce", "0", "MPI_DATATYPE_NULL", 0),
    "Bcast": ("bcast", 1, 2, 3, 4),
    "Gather": ("gather", SEND_BLOCK, RECEIVE_BLOCKS, 6, 7),
    "Gatherv": ("gather", SEND_BLOCK, RECEIVE_COUNTS, 7, 8),
    "Scatter": ("scatter", side(count=1, type=2), side(in_place=3, count=4, type=5), 6, 7),
    "Scatterv": ("scatter", side(counts=1, type=3), side(in_place=4, count=5, type=6), 7, 8),
    "Allgather": ("allgather", SEND_BLOCK, RECEIVE_BLOCKS, 6),
    "Allgatherv": ("allgather", SEND_BLOCK, RECEIVE_COUNTS, 7),
    "Alltoall": ("alltoall", SEND_BLOCK, RECEIVE_BLOCKS, 6),
    "Alltoallv": ("alltoall", SEND_V, RECEIVE_V, 8),
    "Alltoallw": ("alltoall", SEND_W, RECEIVE_W, 8),
    "Reduce": ("reduce", 2, 3, 5, 6),
    "Allreduce": ("allreduce", 2, 3, 5),
    "Reduce_scatter": ("reduce_scatter", side(counts=2, type=3), 5),
    "Reduce_scatter_block": ("reduce_scatter", side(count=2, type=3), 5),
    "Scan": ("allreduce", 2, 3, 5),
    "Exscan": ("exscan", 2, 3, 5),
    "Neighbor_allgather": ("neighbor_allgather", SEND_BLOCK, RECEIVE_BLOCKS, 6),
    "Neighbor_allgatherv": ("neighbor_allgather", SEND_BLOCK, RECEIVE_COUNTS, 7),
    "Neighbor_alltoall": ("neighbor_alltoall", SEND_BLOCK, RECEIVE_BLOCKS, 6),
    "Neighbor_alltoallv": ("neighbor_alltoall", SEND_V, RECEIVE_V, 8),
    "Neighbor_alltoallw": ("neighbor_alltoall", SEND_W, RECEIVE_W, 8),
}

AWAITED_PEERS = {
    **dict.fromkeys(("Send", "Bsend", "Ssend", "Rsend"), "$3, $5"),
    **dict.fromkeys(("Probe", "Mprobe"), "$0, $2"),
    "Recv": "gpm_status_source($6), $5",
    "Mrecv": "MPI_PROC_NULL, MPI_COMM_NULL",
    "Sendrecv": "$8 == MPI_PROC_NULL ? $3 : gpm_status_source($11), $10",
    "Sendrecv_replace": "$5 == MPI_PROC_NULL ? $3 : gpm_status_source($8), $7",
}


def count(traffic: str) -> str:
    return f"gpm_call_add_traffic(&call, {traffic});"


def nonblocking(counting: str, request: int) -> Rule:
    """A non-blocking call whose bytes are known at once."""
    return Rule(on_success=f"{{ {counting} gpm_request_track_if_large(&call, ${request}); }}")


def persistent(traffic: str, request: int, source: int | None = None) -> Rule:
    """A receive has the position of its `source`, which the tag and communicator follow."""
    receives = f"${source} != MPI_PROC_NULL, ${source + 2}" if source else "false, MPI_COMM_NULL"
    arguments = f"${request}, {traffic}, {receives}"
    return Rule(on_success=f"gpm_request_track_persistent({arguments});")


def blocking_receive(status: int, traffic: str = NO_TRAFFIC, flags: str = PAIRWISE) -> Rule:
    return Rule(
        flags,
        before=f"MPI_Status own; @{status} = gpm_status_or_fallback(${status}, &own);",
        on_success=count(f"gpm_with_received_bytes({traffic}, ${status})"),
    )


def nonblocking_sendrecv(send: str, buffer: int, source: int, request: int) -> Rule:
    capacity = rule_for("bytes", buffer + 1, buffer + 2)
    receive = f"gpm_request_track_sendrecv(&call, ${request}, {capacity});"
    send_only = f"gpm_request_track_if_large(&call, ${request});"
    either = f"if (${source} != MPI_PROC_NULL) {receive} else {send_only}"
    return Rule(on_success=f"{{ {count(send)} {either} }}")


def collective_rules() -> dict[str, Rule]:
    rules = {}
    for name, (rule, *arguments) in COLLECTIVES.items():
        traffic, comm = rule_for(str(rule), *arguments), int(str(arguments[-1]))
        rules[name] = Rule(BLOCKS, on_success=count(traffic), barrier=f"${comm}")
        root = f"${comm - 1}" if rule in ("bcast", "scatter") else "MPI_PROC_NULL"
        rules[name] = rules[name]._replace(waited_for=f"{root}, ${comm}")
        rules["I" + name.lower()] = nonblocking(count(traffic), comm + 1)
        rules[name + "_init"] = persistent(traffic, comm + 2)
    return rules


def point_to_point_rules() -> dict[str, Rule]:
    send, send_replace = rule_for("send", 1, 2, 3, 5), rule_for("send", 1, 2, 3, 7)
    send_receive = rule_for("send", 1, 2, 3, 10)
    probe = Rule(
        BLOCKS, on_success="gpm_call_add_to_histogram(&call, 0, 0);", awaits="$0, MPI_PROC_NULL, $2"
    )
    rules = {
        "Recv": blocking_receive(6)._replace(
            source="gpm_status_source($6), $5", awaits="$3, MPI_PROC_NULL, $5"
        ),
        "Mrecv": blocking_receive(4),
        # Receives from MPI_PROC_NULL all get one handle, as do sends that are done at once.
        "Irecv": Rule(
            on_success="if ($3 != MPI_PROC_NULL) gpm_request_track_receive(&call, $6, $5);",
            source="$3, $5",
        ),
        "Imrecv": Rule(
            before="bool is_real = @3 && $3 != MPI_MESSAGE_NO_PROC;",
            on_success="if (is_real) gpm_request_track_receive(&call, $4, MPI_COMM_NULL);",
        ),
        "Recv_init": persistent(NO_TRAFFIC, 6, source=3),
        "Sendrecv": blocking_receive(11, send_receive)._replace(awaits="$8, $3, $10"),
        "Sendrecv_replace": blocking_receive(8, send_replace)._replace(awaits="$5, $3, $7"),
        "Isendrecv": nonblocking_sendrecv(send_receive, buffer=5, source=8, request=11),
        "Isendrecv_replace": nonblocking_sendrecv(send_replace, buffer=0, source=5, request=8),
        "Psend_init": persistent(rule_for("send", "$1 * $2", 3, 4, 6), 8),
        "Precv_init": persistent(NO_TRAFFIC, 8, source=4),
        "Probe": probe,
        "Mprobe": probe,
    }
    for name in ("Send", "Bsend", "Ssend", "Rsend"):
        rules[name] = Rule(PAIRWISE, on_success=count(send), awaits="MPI_PROC_NULL, $3, $5")
        rules["I" + name.lower()] = nonblocking(count(send), 6)
        rules[name + "_init"] = persistent(send, 6)
    for name, peer in AWAITED_PEERS.items():
        rules[name] = rules[name]._replace(waited_for=peer)
    return rules


def complete(flags: str, requests: str, statuses: int, done: str, indices: str = "NULL") -> Rule:
    return Rule(
        flags,
        before="struct gpm_completion completion; "
        f"@{statuses} = gpm_completion_begin(&completion, {requests}, ${statuses});",
        on_success=f"gpm_completion_count(&completion, &call, {done}, {indices});",
        after="gpm_completion_end(&completion, result);",
    )


def poll_rules() -> dict[str, Rule]:
    return {
        "Test": complete("0", "1, $0", 2, "*$1 != 0")._replace(is_empty="!*$1"),
        "Testall": complete("0", "$0, $1", 3, "*$2 ? $0 : 0")._replace(is_empty="!*$2"),
        "Testany": complete("0", "$0, $1", 4, "*$3 != 0", "$2")._replace(is_empty="!*$3"),
        "Testsome": complete("0", "$0, $1", 4, "*$2", "$3")._replace(is_empty="*$2 <= 0"),
        "Iprobe": Rule(is_empty="!*$3"),
        "Improbe": Rule(is_empty="!*$3"),
        "Parrived": Rule(is_empty="!*$2"),
        "Request_get_status": Rule(is_empty="!*$1"),
        "Request_get_status_all": Rule(is_empty="!*$2"),
        "Request_get_status_any": Rule(is_empty="!*$3"),
        "Request_get_status_some": Rule(is_empty="*$2 <= 0"),
        "Win_test": Rule(is_empty="!*$1"),
    }


def request_rules() -> dict[str, Rule]:
    return {
        "Wait": complete(BLOCKS, "1, $0", 1, "1"),
        "Waitall": complete(BLOCKS, "$0, $1", 2, "$0")._replace(
            c_call="gpm_completion_waitall(&completion, next_MPI_Waitall, @0, @1, @2)"
        ),
        "Waitany": complete(BLOCKS, "$0, $1", 3, "1", "$2"),
        "Waitsome": complete(BLOCKS, "$0, $1", 4, "*$2", "$3"),
        "Start": Rule(on_success="gpm_requests_start(&call, 1, $0);"),
        "Startall": Rule(on_success="gpm_requests_start(&call, $0, $1);"),
        "Cancel": Rule(on_success="gpm_request_cancel($0);"),
        "Request_free": Rule(before="gpm_request_free($0);"),
    }


def one_sided_rules() -> dict[str, Rule]:
    def one_sided(put: str, get: str, target: int, window: int) -> Rule:
        return Rule(on_success=f"gpm_count_one_sided(&call, {put}, {get}, ${target}, ${window});")

    none = "0, MPI_DATATYPE_NULL"
    rules = {
        "Put": one_sided("$1, $2", none, 3, 7),
        "Get": one_sided(none, "$1, $2", 3, 7),
        "Accumulate": one_sided("$1, $2", none, 3, 8),
        "Get_accumulate": one_sided("$10 == MPI_NO_OP ? 0 : $1, $2", "$4, $5", 6, 11),
    }
    for name, request in (("Put", 8), ("Get", 8), ("Accumulate", 9), ("Get_accumulate", 12)):
        rules["R" + name.lower()] = nonblocking(rules[name].on_success, request)
    rules["Fetch_and_op"] = one_sided("$5 != MPI_NO_OP, $2", "1, $2", 3, 6)
    rules["Compare_and_swap"] = one_sided("2, $3", "1, $3", 4, 6)
    return rules


def file_rules() -> dict[str, Rule]:
    rules = {}
    for variant in ("", "_all", "_shared", "_ordered", "_at", "_at_all"):
        at = 3 if variant.startswith("_at") else 2
        written = f"(struct gpm_traffic){{.sent = {rule_for('bytes', at, at + 1)}}}"
        for name in (f"write{variant}", f"write{variant}_begin"):
            rules[f"File_{name}"] = Rule(on_success=count(written))
        rules[f"File_iwrite{variant}"] = nonblocking(count(written), at + 2)
        rules[f"File_read{variant}"] = blocking_receive(at + 2, flags="0")
        rules[f"File_read{variant}_end"] = blocking_receive(2, flags="0")
        rules[f"File_iread{variant}"] = Rule(
            on_success=f"gpm_request_track_file_read(&call, ${at + 2});"
        )
    return rules


def other_rules() -> dict[str, Rule]:
    # Before the call, since another thread may get the handle at once; after, for delete callbacks.
    free = Rule(before="gpm_handles_invalidate();", after="gpm_handles_invalidate();")
    forget = "if (@0 && gpm_timeline_is_on()) gpm_match_free_comm($0);"
    free_comm = free._replace(before=f"{free.before} if (@0) gpm_comm_freed($0); {forget}")
    return {
        "Init": Rule(starts_mpi=True),
        "Init_thread": Rule(starts_mpi=True),
        "Abort": Rule(ends_job=True),
        "Finalize": Rule(before="gpm_on_mpi_finalize(&call);", after="gpm_after_mpi_finalize();"),
        "Session_init": Rule(on_success="gpm_on_session_init($2);"),
        "Pcontrol": Rule(after="gpm_on_pcontrol($0);"),
        "Cart_create": Rule(on_success="gpm_on_cart_create($5);"),
        "Comm_spawn": Rule(before="gpm_spawn_rebind_fortran();", through="gpm_comm_spawn"),
        "Comm_spawn_multiple": Rule(
            before="gpm_spawn_rebind_fortran();", through="gpm_comm_spawn_multiple"
        ),
        "Comm_free": free_comm,
        "Comm_disconnect": free_comm,
        "Win_free": free,
    }


def envelope(rank: int, tag: int, comm: int) -> str:
    return f"(struct gpm_envelope){{${rank}, ${tag}, ${comm}}}"


def matching_rules() -> dict[str, str]:
    """The `matching` of each rule. See mpi/accounting/message_matching.h."""

    def send(comm: int) -> str:
        return f"gpm_match_send(&call, {envelope(3, 4, comm)}, {rule_for('bytes', 1, 2)});"

    def receive(source: int, status: int) -> str:
        sender = envelope(source, source + 1, source + 2)
        return f"gpm_match_blocking_receive(&call, {sender}, ${status});"

    def post(source: int, key: str) -> str:
        sender = envelope(source, source + 1, source + 2)
        return f"if (${source} != MPI_PROC_NULL) gpm_match_post_receive(&call, {sender}, {key});"

    def define(is_send: str) -> str:
        arguments = f"{envelope(3, 4, 5)}, {is_send}, gpm_request_key(&call, $6)"
        return f"gpm_match_define_persistent(&call, {arguments});"

    rules = {
        "Recv": receive(3, 6),
        "Irecv": post(3, "gpm_request_key(&call, $6)"),
        "Recv_init": define("false"),
        "Sendrecv": send(10) + receive(8, 11),
        "Sendrecv_replace": send(7) + receive(5, 8),
        "Isendrecv": send(10) + post(8, "GPM_NO_KEY"),
        "Isendrecv_replace": send(7) + post(5, "GPM_NO_KEY"),
        "Mprobe": post(0, "gpm_message_key($3)"),
        "Improbe": "if (*$3) " + post(0, "gpm_message_key($4)"),
        "Mrecv": "gpm_match_complete_receive(&call, key, $4, 0);",
        "Imrecv": "if (is_real) gpm_match_change_key(key, gpm_request_key(&call, $4));",
    }
    for name in ("Send", "Bsend", "Ssend", "Rsend"):
        rules[name] = rules["I" + name.lower()] = send(5)
        rules[name + "_init"] = define("true")
    for name, new in COMM_POSITIONS.items():
        rules[name] = f"gpm_match_new_comm($0, ${new});"
    return rules


def with_matching(rules: dict[str, Rule]) -> dict[str, Rule]:
    for name, matching in matching_rules().items():
        rule = rules.get(f"MPI_{name}", Rule())._replace(matching=matching)
        if name in ("Mrecv", "Imrecv"):  # the call overwrites the message's handle
            key = "uint64_t key = @3 && gpm_timeline_is_on() ? gpm_message_key($3) : GPM_NO_KEY;"
            rule = rule._replace(before=f"{rule.before} {key}")
        rules[f"MPI_{name}"] = rule
    return rules


RULES = with_matching(
    {
        f"MPI_{name}": rule
        for rules in (
            collective_rules(),
            point_to_point_rules(),
            poll_rules(),
            request_rules(),
            one_sided_rules(),
            file_rules(),
            other_rules(),
        )
        for name, rule in rules.items()
    }
)
