#include "base/error.h"

#include "base/added_errors.h"
#include "base/lock.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No code is ever given twice, so one that a program has kept cannot come to mean another error.
 * The first errors get the *low* codes, between the classes and MPI_ERR_LASTCODE, whose classes are
 * in a table. Later ones get the *high* codes, above all that programs add, which have their class
 * in their last bits. When those have run out too, an error is only its class. */
enum {
    CLASS_LIMIT = 64,
    FIRST_LOW_CODE = 1024,
    LOW_CODES = MPI_ERR_LASTCODE + 1 - FIRST_LOW_CODE,
    FIRST_HIGH_CODE = WEFT_LAST_ADDED_ERROR + 1,
    HIGH_CODES = (INT_MAX - WEFT_LAST_ADDED_ERROR) / CLASS_LIMIT,
    MESSAGES = 240,
};
_Static_assert(FIRST_HIGH_CODE % CLASS_LIMIT == 0, "a high code must end with its class");

typedef struct {
    int code;
    bool introduced;
    char text[MPI_MAX_ERROR_STRING];
} message;

/* The lasting lock guards these. Errors are numbered from 0, in the order that they are made. */
static int errors_made;
static uint8_t low_classes[LOW_CODES];
static message recent[MESSAGES];

#define CLASS(name, text) [name] = {#name, text}
typedef struct {
    const char *name;
    const char *text;
} description;

static const description classes[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "a buffer's address is not valid"),
    CLASS(MPI_ERR_COUNT, "a count is not valid"),
    CLASS(MPI_ERR_TYPE, "a datatype is not valid"),
    CLASS(MPI_ERR_TAG, "a tag is not valid"),
    CLASS(MPI_ERR_COMM, "a communicator is not valid"),
    CLASS(MPI_ERR_RANK, "a rank is not valid"),
    CLASS(MPI_ERR_REQUEST, "a request is not valid"),
    CLASS(MPI_ERR_ROOT, "a root is not valid"),
    CLASS(MPI_ERR_GROUP, "a group is not valid"),
    CLASS(MPI_ERR_OP, "a reduction operation is not valid"),
    CLASS(MPI_ERR_TOPOLOGY, "a topology is not valid"),
    CLASS(MPI_ERR_DIMS, "a dimension is not valid"),
    CLASS(MPI_ERR_ARG, "an argument is not valid"),
    CLASS(MPI_ERR_UNKNOWN, "the cause of the error is unknown"),
    CLASS(MPI_ERR_TRUNCATE, "a message was truncated: it is longer than its buffer"),
    CLASS(MPI_ERR_OTHER, "an error that no other class describes"),
    CLASS(MPI_ERR_INTERN, "a fault inside the MPI library"),
    CLASS(MPI_ERR_PENDING, "the request has neither completed nor failed"),
    CLASS(MPI_ERR_IN_STATUS, "a request failed, and its status holds the error"),
    CLASS(MPI_ERR_ACCESS, "permission was denied"),
    CLASS(MPI_ERR_AMODE, "a file's access mode is not valid"),
    CLASS(MPI_ERR_ASSERT, "an assertion is not valid"),
    CLASS(MPI_ERR_BAD_FILE, "a file's name is not valid"),
    CLASS(MPI_ERR_BASE, "a base address is not valid"),
    CLASS(MPI_ERR_CONVERSION, "a data conversion function failed"),
    CLASS(MPI_ERR_DISP, "a displacement is not valid"),
    CLASS(MPI_ERR_DUP_DATAREP, "the data representation is already registered"),
    CLASS(MPI_ERR_FILE_EXISTS, "the file exists already"),
    CLASS(MPI_ERR_FILE_IN_USE, "the file is open in some process"),
    CLASS(MPI_ERR_FILE, "a file handle is not valid"),
    CLASS(MPI_ERR_INFO_KEY, "an info key is too long"),
    CLASS(MPI_ERR_INFO_NOKEY, "the info object has no such key"),
    CLASS(MPI_ERR_INFO_VALUE, "an info value is too long"),
    CLASS(MPI_ERR_INFO, "an info object is not valid"),
    CLASS(MPI_ERR_IO, "reading or writing failed"),
    CLASS(MPI_ERR_KEYVAL, "an attribute key is not valid"),
    CLASS(MPI_ERR_LOCKTYPE, "a lock type is not valid"),
    CLASS(MPI_ERR_NAME, "no service has that name"),
    CLASS(MPI_ERR_NO_MEM, "memory has run out"),
    CLASS(MPI_ERR_NOT_SAME, "the ranks disagree on a collective call or its arguments"),
    CLASS(MPI_ERR_NO_SPACE, "the disk is full"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "the file does not exist"),
    CLASS(MPI_ERR_PORT, "a port's name is not valid"),
    CLASS(MPI_ERR_QUOTA, "a quota was exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "the file or its file system is read-only"),
    CLASS(MPI_ERR_RMA_ATTACH, "the memory cannot be attached to the window"),
    CLASS(MPI_ERR_RMA_CONFLICT, "accesses to a window conflict"),
    CLASS(MPI_ERR_RMA_RANGE, "the target memory is outside the window"),
    CLASS(MPI_ERR_RMA_SHARED, "the memory cannot be shared"),
    CLASS(MPI_ERR_RMA_SYNC, "one-sided calls are wrongly synchronised"),
    CLASS(MPI_ERR_SERVICE, "the service's name was not published"),
    CLASS(MPI_ERR_SIZE, "a size is not valid"),
    CLASS(MPI_ERR_SPAWN, "processes could not be spawned"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "the data representation is not supported"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "the operation is not supported"),
    CLASS(MPI_ERR_WIN, "a window is not valid"),
    CLASS(MPI_ERR_RMA_FLAVOR, "the window is of the wrong flavour"),
    CLASS(MPI_ERR_PROC_ABORTED, "a peer process has ended"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "a value is too large to store"),
    CLASS(MPI_ERR_SESSION, "a session is not valid"),
    CLASS(MPI_ERR_ERRHANDLER, "an error handler is not valid"),
    CLASS(MPI_ERR_ABI, "the call conflicts with the ABI's settings"),
};
_Static_assert(weft_length_of(classes) <= CLASS_LIMIT, "a class must fit its part of a code");

/* These are only ever their own codes. */
#define TOOL_CLASS(name, text) [(name)-MPI_T_ERR_CANNOT_INIT] = {#name, text}
static const description tool_classes[] = {
    TOOL_CLASS(MPI_T_ERR_CANNOT_INIT, "the tools interface cannot be initialised"),
    TOOL_CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "that part of the tools interface cannot be reached"),
    TOOL_CLASS(MPI_T_ERR_NOT_INITIALIZED,
               "the tools interface is not initialised: call MPI_T_init_thread"),
    TOOL_CLASS(MPI_T_ERR_NOT_SUPPORTED, "the tools interface does not support that"),
    TOOL_CLASS(MPI_T_ERR_MEMORY, "memory has run out"),
    TOOL_CLASS(MPI_T_ERR_INVALID, "an argument or a setting has a value that it may not have"),
    TOOL_CLASS(MPI_T_ERR_INVALID_INDEX,
               "an index is negative, or not below the number that there are"),
    TOOL_CLASS(MPI_T_ERR_INVALID_ITEM, "an enumeration has no such item"),
    TOOL_CLASS(MPI_T_ERR_INVALID_SESSION, "the session has not been made, or has been freed"),
    TOOL_CLASS(MPI_T_ERR_INVALID_HANDLE,
               "the handle has not been made, has been freed, or is another session's"),
    TOOL_CLASS(MPI_T_ERR_INVALID_NAME, "no variable, event or category has that name"),
    TOOL_CLASS(MPI_T_ERR_OUT_OF_HANDLES, "there is no room for another handle: free some"),
    TOOL_CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "there is no room for another session: free some"),
    TOOL_CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set at present"),
    TOOL_CLASS(MPI_T_ERR_CVAR_SET_NEVER,
               "the variable is read-only, or can be set only before MPI starts"),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
};

/* NULL unless that is one of the standard's classes. */
static const description *describe(int error_class)
{
    const unsigned among_tools = (unsigned)error_class - MPI_T_ERR_CANNOT_INIT;
    if (among_tools < weft_length_of(tool_classes)) {
        return &tool_classes[among_tools];
    }
    return (unsigned)error_class < weft_length_of(classes) ? &classes[error_class] : NULL;
}

int weft_error_new(int error_class, const char *format, ...)
{
    WEFT_HOLD_LASTING_LOCK();
    if (errors_made == LOW_CODES + HIGH_CODES) {
        return error_class;
    }
    /* A program may return a code from main, and a status keeps only eight bits. */
    errors_made += errors_made < LOW_CODES && (FIRST_LOW_CODE + errors_made) % 256 == 0;
    const int number = errors_made++;
    message *fresh = &recent[number % MESSAGES];
    if (number < LOW_CODES) {
        low_classes[number] = error_class;
        fresh->code = FIRST_LOW_CODE + number;
    } else {
        fresh->code = FIRST_HIGH_CODE + (number - LOW_CODES) * CLASS_LIMIT + error_class;
    }
    fresh->introduced = false;

    va_list values;
    va_start(values, format);
    vsnprintf(fresh->text, sizeof fresh->text, format, values);
    va_end(values);
    return fresh->code;
}

/* The number of the error that a code stands for, or -1 if no such error has been made. */
static int number_of(int code)
{
    int number = -1;
    if (code >= FIRST_LOW_CODE && code <= MPI_ERR_LASTCODE && code % 256 != 0) {
        number = code - FIRST_LOW_CODE;
    } else if (code >= FIRST_HIGH_CODE && code % CLASS_LIMIT != MPI_SUCCESS) {
        number = LOW_CODES + (code - FIRST_HIGH_CODE) / CLASS_LIMIT;
    }
    return number < errors_made ? number : -1;
}

static message *message_of(int code)
{
    const int number = number_of(code);
    return number >= 0 && recent[number % MESSAGES].code == code ? &recent[number % MESSAGES]
                                                                 : NULL;
}

int weft_error_class(int code)
{
    if (weft_is_added_error(code)) {
        return weft_added_error_class(code);
    }
    WEFT_HOLD_LASTING_LOCK();
    const int number = number_of(code);
    const int error_class = number < 0           ? code
                            : number < LOW_CODES ? low_classes[number]
                                                 : code % CLASS_LIMIT;
    return describe(error_class) ? error_class : -1;
}

const char *weft_error_message(int code)
{
    const int error_class = weft_error_class(code);
    if (error_class < 0) {
        return classes[MPI_ERR_UNKNOWN].text;
    }
    if (weft_is_added_error(code)) {
        return weft_added_error_string(code);
    }
    WEFT_HOLD_LASTING_LOCK();
    const message *own = message_of(code);
    return own ? own->text : describe(error_class)->text;
}

const char *weft_error_name(int code)
{
    const int error_class = weft_error_class(code);
    if (error_class > MPI_ERR_LASTCODE) {
        return "a class of the program's";
    }
    return describe(error_class < 0 ? MPI_ERR_UNKNOWN : error_class)->name;
}

bool weft_error_introduce(int code, const char *prefix)
{
    WEFT_HOLD_LASTING_LOCK();
    message *slot = message_of(code);
    if (!slot) {
        return false;
    }
    if (slot->introduced) {
        return true;
    }
    const size_t room = sizeof slot->text - 1;
    const size_t shift = strnlen(prefix, room);
    memmove(slot->text + shift, slot->text, room - shift);
    memcpy(slot->text, prefix, shift);
    slot->introduced = true;
    return true;
}
