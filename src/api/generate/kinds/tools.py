"""The tools interface. Its checks are in tools.h."""

from dataclasses import replace

from .kind import Kind, converted, freed_handle, handle, or_null, pointer


def index(limit: str) -> Kind:
    return Kind("int @", check=f"weft_check_tool_index(@, {limit})")


PVAR = converted("MPI_T_pvar_handle @", "weft_pvar *", "weft_check_pvar($1_, @, &@_)")

# Results that the caller need not ask for.
OPTIONAL = {
    "int": "int *@",
    "large": "MPI_Count *@",
    "aints": "MPI_Aint @[]",
    "text": "char *@",
    "datatype": "MPI_Datatype *@",
    "datatypes": "MPI_Datatype @[]",
    "enumeration": "MPI_T_enum *@",
    "info": "MPI_Info *@",
    "order": "MPI_T_source_order *@",
}

KINDS = {
    **{f"maybe_{name}": Kind(declaration) for name, declaration in OPTIONAL.items()},
    "in_value": pointer("const void"),
    "out_value": pointer("void"),
    "cvar_index": index("weft_setting_count()"),
    "pvar_index": index("WEFT_PVARS"),
    "event_index": index("WEFT_EVENT_KINDS"),
    "source_index": index("WEFT_SOURCES"),
    "cat_index": index("WEFT_CATEGORIES"),
    "enumeration": converted(
        "MPI_T_enum @", "const weft_enumeration *", "weft_check_enumeration(@, &@_)"
    ),
    "cvar": handle("MPI_T_cvar_handle", "weft_cvar", "cvar"),
    "new_cvar": pointer("MPI_T_cvar_handle"),
    "freed_cvar": freed_handle("MPI_T_cvar_handle", "weft_cvar", "cvar"),
    "pvar_session": handle("MPI_T_pvar_session", "weft_tool_object", "pvar_session"),
    "new_pvar_session": pointer("MPI_T_pvar_session"),
    "freed_pvar_session": freed_handle("MPI_T_pvar_session", "weft_tool_object", "pvar_session"),
    # The argument of these three is the session. The second makes NULL of MPI_T_PVAR_ALL_HANDLES.
    "pvar": PVAR,
    "pvar_or_all": or_null(PVAR, "MPI_T_PVAR_ALL_HANDLES"),
    "freed_pvar": replace(
        freed_handle("MPI_T_pvar_handle", "weft_pvar", "pvar"),
        check="@ ? weft_check_pvar($1_, *@, &@_) : MPI_T_ERR_INVALID",
    ),
    "new_pvar": pointer("MPI_T_pvar_handle"),
    "registration": handle("MPI_T_event_registration", "weft_registration", "registration"),
    "new_registration": pointer("MPI_T_event_registration"),
    "event_instance": converted(
        "MPI_T_event_instance @", "const weft_event *", "weft_check_event(@, &@_)"
    ),
    "cb_safety": Kind("MPI_T_cb_safety @", check="weft_check_safety(@)"),
    "event_cb_function": Kind("MPI_T_event_cb_function @"),
    "free_cb_function": Kind("MPI_T_event_free_cb_function @"),
    "dropped_cb_function": Kind("MPI_T_event_dropped_cb_function @"),
}
