"""Writes the C text of one wrapper, for the C binding or for a Fortran one.

In outline, that of MPI_Send is:

    struct gpm_call call;
    if (!gpm_call_begin(&call, tag, "MPI_Send", return_address, frame, is_c))
        return next_MPI_Send(a0, a1, a2, a3, a4, a5);
    int result = next_MPI_Send(a0, a1, a2, a3, a4, a5);
    gpm_call_end(&call);
    if (result == MPI_SUCCESS)
        gpm_call_add_traffic(&call, the_bytes_by_its_rule);
    gpm_call_finish(&call);
    return result;
"""

from __future__ import annotations

import re
from typing import NamedTuple

from prototypes import Function, Parameter
from roles import all_wait_for_all, tag_of
from rules import COMM_FREES, RULES, Rule

# The X of PMPI_X_f2c.
HANDLES = {
    "MPI_Comm": "Comm",
    "MPI_Datatype": "Type",
    "MPI_Op": "Op",
    "MPI_Win": "Win",
    "MPI_Message": "Message",
    "MPI_Session": "Session",
}
# Fortran has no argc and argv.
C_ONLY_ARGUMENTS = {"MPI_Init": 2, "MPI_Init_thread": 2, "MPI_Info_create_env": 2}
# Around a call of a Fortran binding, which may come back as a C call.
ENTER_GUARD = "unsigned guard = gpm_guard_enter(call.thread, GPM_PROVIDES_MPI_CALLS);"
LEAVE_GUARD = "gpm_guard_leave(call.thread, guard);"


class EntryPoint(NamedTuple):
    """One way to call a function from Fortran."""

    names: list[str]
    """The spellings that compilers use; the first is gfortran's."""
    binding: str


def value(parameter: Parameter, name: str, binding: str) -> str:
    """The argument in the form that the rules take."""
    base, in_c = parameter.base, binding == "GPM_C"
    if base == "void":
        return (
            f"({name} == MPI_IN_PLACE)" if in_c else f"gpm_fortran_is_in_place({name}, {binding})"
        )
    if parameter.is_pointer and base in ("MPI_Datatype", "MPI_Request", "MPI_Status"):
        return f"((struct gpm_handle_array){{(void *){name}, {binding}}})"
    if base in HANDLES and not in_c:
        return f"PMPI_{HANDLES[base]}_f2c(*(const MPI_Fint *){name})"
    if base in HANDLES:
        return f"(*{name})" if parameter.is_pointer else name
    if parameter.is_pointer and "const" in parameter.declaration:
        return f"((struct gpm_counts){{{name}, sizeof({base}) > sizeof(int)}})"
    if parameter.is_pointer:
        return f"((const {base} *){name})"
    return name if in_c else f"(*(const {base} *){name})"


def expand(text: str, function: Function, binding: str) -> str:
    def argument(match: re.Match[str]) -> str:
        return value(function.parameters[int(match[1])], f"a{match[1]}", binding)

    return re.sub(r"\$(\d+)", argument, text).replace("@", "a")


def new_comm(function: Function) -> str:
    """The statement that notes the communicator which the function returns, if it returns one."""
    for position, parameter in enumerate(function.parameters):
        if (
            parameter.base == "MPI_Comm"
            and parameter.is_pointer
            and function.name not in COMM_FREES
        ):
            return f"if (result == MPI_SUCCESS) gpm_comm_created(${position});"
    return ""


def on_copy(statements: str) -> str:
    """The same on a copy of the call, so that the call itself can stay in registers."""
    if "&call" not in statements:
        return statements
    return "struct gpm_call copy = call; " + statements.replace("&call", "&copy")


def untimed_poll(rule: Rule, in_c: bool, invoke: str, result: str) -> list[str]:
    """The lines that enter a poll's node, and do all the rest if the poll is not to be timed."""
    return [
        "struct gpm_poll poll;",
        "if (GPM_LIKELY(gpm_poll_enter(&poll, &call))) {",
        rule.before,
        "" if in_c else ENTER_GUARD,
        invoke,
        f"gpm_poll_end_untimed(&poll, &call, result == MPI_SUCCESS && {rule.is_empty});",
        "" if in_c else LEAVE_GUARD,
        rule.on_success and f"if (result == MPI_SUCCESS) {rule.on_success}",
        rule.after,
        f"return {result};",
        "}",
    ]


def wait_hooks(function: Function, rule: Rule) -> tuple[str, str]:
    """The statements for blame, before the call and after its success."""
    if all_wait_for_all(function.plain_name):
        return (
            "uint64_t start = gpm_call_start(&call);",
            f"gpm_note_collective(&call, start, {rule.barrier});",
        )
    note = f"if (gpm_may_have_waited(&call)) gpm_note_wait(call, {rule.waited_for});"
    return "", rule.waited_for and f"{{ {note} }}"


def body(function: Function, number: int, binding: str, invoke: str, result: str) -> str:
    """`invoke` is the statement that calls MPI, and leaves its error code or value in `result`."""
    rule = RULES.get(function.plain_name, Rule())
    in_c = binding == "GPM_C"
    tag = f"{tag_of(function.plain_name)} | {rule.flags} | {number}U << GPM_TAG_NUMBER_SHIFT"
    if rule.barrier:
        tag += " | gpm_barrier_tag"
    on_init = "if (result == MPI_SUCCESS) gpm_on_mpi_init();" if rule.starts_mpi else ""
    barrier = rule.barrier and f"if (gpm_barrier_tag) gpm_call_add_barrier(&call, {rule.barrier});"
    begin = "gpm_poll_begin" if rule.is_empty else "gpm_call_begin"
    before_wait, after_wait = wait_hooks(function, rule)
    lines = [
        "gpm_before_mpi_init();" if rule.starts_mpi else "",
        f"if (gpm_may_be_in_signal_handler()) {{ {invoke} return {result}; }}" * rule.ends_job,
        "struct gpm_call call;",
        f"if (!{begin}(&call, {tag},",
        f'        "{function.plain_name}", __builtin_return_address(0), GPM_RETURN_SLOT,',
        f"        {int(in_c)})) {{",
        barrier and f"    if (!gpm_call_is_inner()) {{ {barrier} }}",
        f"    {invoke}",
        on_init and f"    if (!gpm_call_is_inner()) {{ {on_init} }}",
        f"    return {result};",
        "}",
        *(untimed_poll(rule, in_c, invoke, result) if rule.is_empty else []),
        rule.before,
        rule.awaits and f"gpm_call_set_awaited_peers(&call, {rule.awaits});",
        before_wait,
        barrier,
        "" if in_c else ENTER_GUARD,
        f"int result = {rule.c_call};" if in_c and rule.c_call else invoke,
        "gpm_poll_end_timed(&poll, &call);" if rule.is_empty else "gpm_call_end(&call);",
        "" if in_c else LEAVE_GUARD,
        new_comm(function),
        rule.on_success and f"if (result == MPI_SUCCESS) {rule.on_success}",
        after_wait and f"if (result == MPI_SUCCESS) {after_wait}",
        rule.source and "if (result == MPI_SUCCESS && gpm_details_are_wanted())",
        rule.source and f"    gpm_call_set_source(&call, {rule.source});",
        rule.matching and "if (gpm_timeline_is_on()) {",
        rule.matching and f"    if (result == MPI_SUCCESS) {{ {on_copy(rule.matching)} }}",
        rule.matching and "    else gpm_match_stop(); }",
        "gpm_call_finish(&call);",
        rule.after,
        on_init,
        f"return {result};",
    ]
    return expand("".join(f"    {line}\n" for line in lines if line), function, binding)


def definition(name: str, result: str, signature: str, statements: str) -> str:
    """The wrapper, and its pointer to the next layer: a PMPI tool, or MPI itself."""
    return (
        f"static void *next_{name};\n"
        f"static {result} wrap_{name}({signature or 'void'})\n{{\n{statements}}}\n"
    )


def call_next(name: str, arguments: list[str]) -> str:
    return f"((__typeof__(wrap_{name}) *)next_{name})({', '.join(arguments)})"


def c_wrapper(function: Function, number: int) -> str:
    declarations = [parameter.declaration for parameter in function.parameters]
    arguments = [f"a{i}" for i in range(len(declarations))]
    start = ""
    if function.is_variadic:
        # MPI_Pcontrol: tools such as IPM read further arguments, which come in registers.
        extras = [f"extra{i}" for i in range(5)]
        start = f"    va_list rest; va_start(rest, {arguments[-1]});\n"
        start += "".join(f"    void *{extra} = va_arg(rest, void *);\n" for extra in extras)
        start += "    va_end(rest);\n"
        declarations.append("...")
        arguments += extras
    call = call_next(function.name, arguments)
    through = RULES.get(function.plain_name, Rule()).through
    if through:
        call = f"{through}(next_{function.name}, {', '.join(arguments)})"
    invoke = f"{function.result} result = {call};"
    statements = start + body(function, number, "GPM_C", invoke, "result")
    return definition(function.name, function.result, ", ".join(declarations), statements)


def fortran_wrapper(function: Function, number: int, entry: EntryPoint) -> str:
    """Every argument is a pointer, and is passed on untouched. The lengths of strings come last."""
    first = C_ONLY_ARGUMENTS.get(function.name, 0)
    kept = list(enumerate(function.parameters))[first:]
    is_subroutine = function.result == "int"
    # Only some libraries give MPI_PCONTROL an error argument; a spare one is passed on unread.
    sets_error = is_subroutine and function.name != "MPI_Pcontrol"
    parameters = [f"void *a{i}" for i, _ in kept]
    parameters += ["MPI_Fint *error"] * is_subroutine
    parameters += [f"size_t length{i}" for i, parameter in kept if parameter.base == "char"]
    arguments = [re.split(r"[ *]", parameter)[-1] for parameter in parameters]
    returned = "void" if is_subroutine else function.result

    name = entry.names[0]
    invoke = f"{call_next(name, arguments)};"
    if sets_error:
        invoke += " int result = *error; (void)result;"
    elif not is_subroutine:
        invoke = f"{returned} result = {invoke}"
    statements = "    MPI_Fint own_error; if (!error) error = &own_error;\n" if sets_error else ""
    statements += body(function, number, entry.binding, invoke, "" if is_subroutine else "result")
    return definition(name, returned, ", ".join(parameters), statements)


def table(variable: str, spellings: list[list[str]]) -> str:
    """The struct gpm_mpi_wrappers of these functions, each with all its names."""
    rows = "".join(
        f'    {{"{name}", wrap_{names[0]}, &next_{names[0]}}},\n'
        for names in spellings
        for name in names
    )
    return (
        f"static const struct gpm_redirect entries[] = {{\n{rows}    {{0}}}};\n"
        f"const struct gpm_mpi_wrappers {variable} = {{entries, GPM_COUNT(entries) - 1}};"
    )
