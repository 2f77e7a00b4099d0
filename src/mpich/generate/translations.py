"""How each parameter passes between MPICH's ABI and the standard's.

That follows from its C declaration, its kind and its name, which is the standard's. In the
fragments of C, `@` is the parameter's name and `$1` its first argument, as in src/api/generate.
"""

import re
from dataclasses import dataclass, replace

from entries import Form, Mode
from families import FAMILIES, VALUES, c_name
from table import Parameter

HANDLES = "|".join(name for name, family in FAMILIES.items() if family.is_handle)


@dataclass(frozen=True)
class Translation:
    declaration: str  # in MPICH's ABI
    value: str = "@"  # what the standard's function is passed
    before: str = ""
    after: str = ""
    failed: str = ""  # is true if `before` ran out of memory


# The families of ints: by kind, or else by name.
FAMILY_OF_KIND = {"dest": "rank", "source": "rank", "root": "rank", "target_rank": "rank"}
FAMILY_OF_KIND |= {"tag": "tag", "recvtag": "tag", "assert": "assert", "lock_type": "lock_type"}
FAMILY_OF_KIND |= {"keyval": "keyval", "new_keyval": "keyval", "freed_keyval": "keyval"}
FAMILY_OF_NAME = {
    **{name: name for name in FAMILIES if name not in ("rank", "tag")},
    **dict.fromkeys(["rank_source", "rank_dest"], "rank"),
    **dict.fromkeys(["errorcode", "errorclass"], "error"),
    **dict.fromkeys(["required", "provided"], "thread_level"),
    "result": "comparison",
    "status": "topology",
}

BUFFERS: tuple[str, ...] = (
    "in_buffer",
    "out_buffer",
    "in_varied",
    "out_varied",
    "in_typed",
    "out_typed",
)
BUFFERS += ("shares", "share", "in_element", "out_element")
ONLY_WRITTEN = ("new", "out_", "maybe_", "constructed_", "predefined_")


def result(declaration: str, c_type: str, family: str, unset: str) -> Translation:
    """What the call leaves unwritten stays so."""
    return Translation(
        declaration,
        value="@ ? &@_ : NULL",
        before=f"{c_type} @_ = {unset};",
        after=f"if (@_ != {unset}) *@ = mpich_{family}_out(@_);",
    )


def inout(declaration: str, c_type: str, family: str) -> Translation:
    return Translation(
        declaration,
        value="@ ? &@_ : NULL",
        before=f"{c_type} @_ = @ ? mpich_{family}_in(*@) : 0; const {c_type} @_old = @_;",
        after=f"if (@_ != @_old) *@ = mpich_{family}_out(@_);",
    )


def array(declaration: str, before: str, after: str = "") -> Translation:
    """See arrays.h."""
    return Translation(
        declaration,
        value="@_.at",
        before=f"mpich_array @_; {before};",
        after=f"{after} mpich_array_free(&@_);".strip(),
        failed="@_.failed",
    )


def handles_in(family: str, count: str) -> Translation:
    return array("const int *@", f"mpich_handles_in(&@_, @, {count}, mpich_{family}_in)")


def ints_in(family: str, count: str) -> Translation:
    return array("const int *@", f"mpich_ints_in(&@_, @, {count}, mpich_{family}_in)")


def datatypes_out(count: str) -> Translation:
    return array("int *@", f"mpich_datatypes_room(&@_, @, {count})", "mpich_datatypes_out(&@_, @);")


def block_types(form: Form, parameter: Parameter) -> Translation:
    """The communicator says how many there are, and a buffer that is in place has none."""
    buffer = next(p for p in form.parameters if parameter.name in p.arguments)
    count = f"mpich_partners(comm).{buffer.arguments[3]}"
    if "or_in_place" in buffer.arguments:
        count = f"(intptr_t){buffer.name} == MPICH_IN_PLACE ? 0 : {count}"
    return handles_in("datatype", count)


def string_out(room: str) -> Translation:
    """The standard's function may write more than the caller has room for."""
    return Translation(
        "char *@",
        value="@ ? @_ : NULL",
        before=f"char @_[{room}];",
        after=f'if (!error) error = mpich_string_out(call, @_, @, {c_name(room)}, "{room}");',
    )


BY_KIND = {
    "status": Translation(
        "mpich_status *@",
        value="mpich_is_status(@) ? &@_ : MPI_STATUS_IGNORE",
        before="MPI_Status @_; mpich_status_unset(&@_);",
        after="mpich_status_out(&@_, @);",
    ),
    "statuses": array(
        "mpich_status *@", "mpich_statuses_room(&@_, @, $1)", "mpich_statuses_out(&@_, @);"
    ),
    "in_status": Translation(
        "const mpich_status *@",
        value="mpich_is_status(@) ? mpich_status_wrap(@, &@_) : NULL",
        before="MPI_Status @_;",
    ),
    "inout_status": Translation(
        "mpich_status *@",
        value="mpich_is_status(@) ? mpich_status_wrap(@, &@_) : NULL",
        before="MPI_Status @_;",
        after="if (mpich_is_status(@)) mpich_status_unwrap(&@_, @);",
    ),
    "requests": replace(
        handles_in("request", "$1"),
        declaration="int *@",
        after="mpich_requests_out(&@_, @); mpich_array_free(&@_);",
    ),
    "in_requests": handles_in("request", "$1"),
    "datatypes": handles_in("datatype", "$1"),
    "root_infos": handles_in("info", "mpich_partners(comm).as_root == root ? $1 : 0"),
    "decoded_datatypes": datatypes_out("$1"),
    "maybe_datatypes": datatypes_out("num_elements ? *num_elements : 0"),
    "decoded_ints": Translation("int *@", after="if (!error) mpich_contents_out(datatype, @);"),
    "attached": Translation("void *@", value="mpich_swap_address(@, MPI_BUFFER_AUTOMATIC)"),
    "detached": Translation("void *@", after="if (!error) mpich_detached_out(@);"),
}

BY_NAME = {
    ("Abort", "errorcode"): Translation("int @"),  # It is an exit status.
    ("File_set_view", "disp"): Translation("MPI_Offset @", value="mpich_displacement_in(@)"),
    ("Type_create_darray", "array_of_distribs"): ints_in("distribution", "ndims"),
    ("Group_translate_ranks", "ranks1"): ints_in("rank", "n"),
    ("Group_translate_ranks", "ranks2"): Translation(
        "int *@", after="for (int i = 0; !error && i < n; i++) @[i] = mpich_rank_out(@[i]);"
    ),
}


def handle(form: Form, parameter: Parameter, name: str, pointer: bool) -> Translation:
    family, own = name.lower(), "mpich_file" if name == "File" else "int"
    if pointer and parameter.kind.startswith(ONLY_WRITTEN):
        return result(f"{own} *@", f"MPI_{name}", family, "NULL")
    if pointer:
        return inout(f"{own} *@", f"MPI_{name}", family)
    outlasts_call = parameter.kind == "reduction" and form.mode != Mode.BLOCKING
    before = "mpich_op_keep(@);" if outlasts_call else ""
    return Translation(f"{own} @", value=f"mpich_{family}_in(@)", before=before)


def number(parameter: Parameter, family: str, pointer: bool) -> Translation:
    if not pointer:
        return Translation("int @", value=f"mpich_{family}_in(@)")
    if parameter.kind.startswith(ONLY_WRITTEN):
        return result("int *@", "int", family, "INT_MIN")
    return inout("int *@", "int", family)


def translation(form: Form, parameter: Parameter) -> Translation:
    declaration = form.kind(parameter).declaration
    pointer = "*" in declaration
    family = FAMILY_OF_KIND.get(parameter.kind) or FAMILY_OF_NAME.get(parameter.name)
    if special := BY_NAME.get((form.function.name, parameter.name)) or BY_KIND.get(parameter.kind):
        return special
    if parameter.kind in BUFFERS:
        return Translation(declaration, value="mpich_swap_address(@, MPI_IN_PLACE)")
    if parameter.kind == "block_types":
        return block_types(form, parameter)
    if parameter.kind == "out_string" and parameter.arguments[0] in VALUES:
        return string_out(parameter.arguments[0])
    if parameter.kind == "out_attribute":
        key = next(p.name for p in form.parameters if p.kind == "keyval")
        after = f"if (!error && *flag) mpich_attribute_out({key}, @);"
        return Translation(declaration, after=after)
    if parameter.kind == "keyval" and any(p.kind == "out_attribute" for p in form.parameters):
        return Translation(declaration, value="mpich_keyval_in(mpich_c_keyval(@))")
    if found := re.fullmatch(rf"MPI_({HANDLES}) \*?@", declaration):
        return handle(form, parameter, found[1], pointer)
    if family and re.fullmatch(r"(int|MPI_T_cb_safety|MPI_T_source_order) \*?@", declaration):
        return number(parameter, family, pointer)
    if re.search(rf"\bMPI_({HANDLES}|Status)\b", declaration):
        raise SystemExit(f"{form.name}: MPICH's ABI has no translation of {parameter.name}")
    return Translation(declaration)
