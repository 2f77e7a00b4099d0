/* What MPICH's own libmpicxx calls. Programs that its mpicxx has linked load that library, and do
 * not start without these functions, even if they use only the C interface. */
#include "mpich/closures.h"

#include "api/checks.h"
#include "api/keyvals.h"
#include "runtime/runtime.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static const uintptr_t CLOSURE_BIT = (uintptr_t)1 << 63;

mpich_closure *mpich_closure_of(weft_callback *function)
{
    const uintptr_t address = (uintptr_t)function;
    return address & CLOSURE_BIT ? (mpich_closure *)(address & ~CLOSURE_BIT) : NULL;
}

static weft_callback *closure_new(mpich_closure contents)
{
    mpich_closure *closure = weft_insist_on_memory(sizeof *closure);
    *closure = contents;
    return (weft_callback *)((uintptr_t)closure | CLOSURE_BIT);
}

void mpich_closure_release(weft_callback *function)
{
    mpich_closure *closure = mpich_closure_of(function);
    if (closure && !closure->kept) {
        if (closure->destroy) {
            closure->destroy(closure->state);
        }
        free(closure);
    }
}

void mpich_closure_keep(MPI_Op op)
{
    weft_lock();
    const weft_op *found = weft_handle_object((uintptr_t)op, WEFT_KIND_OP);
    mpich_closure *closure = found ? mpich_closure_of((weft_callback *)found->function) : NULL;
    if (closure) {
        closure->kept = true;
    }
    weft_unlock_and_return();
}

/* ---- Since MPICH 5, the closure is made with the object. */

/* A null function stays null, for the standard's function to refuse. */
static weft_callback *with_state(weft_callback *function, void (*destroy)(void *), void *state)
{
    const mpich_closure contents = {.function = function, .state = state, .destroy = destroy};
    return function ? closure_new(contents) : NULL;
}

static int finish_making(int error, weft_callback *closure, const void *made, int *handle)
{
    if (error || !handle) {
        free(mpich_closure_of(closure));
    } else {
        *handle = mpich_user_out(made);
    }
    return mpich_returned(error);
}

WEFT_EXPORT int MPIX_Op_create_x(weft_callback *function, void (*destroy)(void *), int commute,
                                 void *state, int *op)
{
    weft_callback *closure = with_state(function, destroy, state);
    MPI_Op made = NULL;
    const int error = standard_Op_create((MPI_User_function *)closure, commute, op ? &made : NULL);
    return finish_making(error, closure, made, op);
}

#define CREATE_ERRHANDLER_X(owner)                                                      \
    WEFT_EXPORT int MPIX_##owner##_create_errhandler_x(                                 \
        weft_callback *function, void (*destroy)(void *), void *state, int *errhandler) \
    {                                                                                   \
        weft_callback *closure = with_state(function, destroy, state);                  \
        MPI_Errhandler made = NULL;                                                     \
        const int error = standard_##owner##_create_errhandler(                         \
            (MPI_##owner##_errhandler_function *)closure, errhandler ? &made : NULL);   \
        return finish_making(error, closure, made, errhandler);                         \
    }

CREATE_ERRHANDLER_X(Comm)
CREATE_ERRHANDLER_X(File)
CREATE_ERRHANDLER_X(Win)

/* ---- Before that, an object that has just been made is given its proxy. */

WEFT_EXPORT void MPII_Op_set_cxx(int op, weft_callback *proxy)
{
    weft_lock();
    weft_op *found = weft_handle_object((uintptr_t)mpich_op_in(op), WEFT_KIND_OP);
    if (found) {
        const mpich_closure contents = {.function = (weft_callback *)found->function,
                                        .proxy = proxy};
        found->function = (MPI_User_function *)closure_new(contents);
    }
    weft_unlock_and_return();
}

WEFT_EXPORT void MPII_Errhandler_set_cxx(int errhandler, weft_callback *proxy)
{
    weft_errhandler *found = weft_errhandler_of(mpich_errhandler_in(errhandler));
    if (found && found->function) {
        found->function = closure_new((mpich_closure){.function = found->function, .proxy = proxy});
    }
}

/* ---- In every version, so is a key. A proxy is also told what the value is, and 0 is a pointer.
 */

typedef int copy_proxy(weft_callback *function, int handle, int key, void *state, int form,
                       void *value, void **copy, int *keep);
typedef int delete_proxy(weft_callback *function, int handle, int key, int form, void *value,
                         void *state);

/* The bindings have one pair of proxies for each kind of object, so these are few, and last. */
typedef struct proxies {
    weft_keyval_calls calls;
    copy_proxy *copy;
    delete_proxy *delete;
    struct proxies *next;
} proxies;

static int copy_by_proxy(const weft_keyval *key, void *handle, void *value, void **copy, int *keep)
{
    const proxies *pair = (const proxies *)key->calls;
    return pair->copy(key->copy, weft_handle_toint(handle), key->number, key->extra_state, 0, value,
                      copy, keep);
}

static int delete_by_proxy(const weft_keyval *key, void *handle, void *value)
{
    const proxies *pair = (const proxies *)key->calls;
    return pair->delete (key->delete, weft_handle_toint(handle), key->number, 0, value,
                         key->extra_state);
}

static const proxies *find_proxies(copy_proxy *copy, delete_proxy *delete)
{
    static proxies *known;
    WEFT_HOLD_LASTING_LOCK();
    proxies *pair = known;
    while (pair && (pair->copy != copy || pair->delete != delete)) {
        pair = pair->next;
    }
    if (!pair) {
        pair = weft_insist_on_memory(sizeof *pair);
        *pair = (proxies){{copy_by_proxy, delete_by_proxy}, copy, delete, known};
        known = pair;
    }
    return pair;
}

WEFT_EXPORT void MPII_Keyval_set_proxy(int key, copy_proxy *copy, delete_proxy *delete)
{
    weft_fortran_claim_key(key, &find_proxies(copy, delete)->calls, WEFT_VALUE_POINTER);
}
